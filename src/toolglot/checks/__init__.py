"""Checks that ask no language model."""
