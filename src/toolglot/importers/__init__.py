"""Converters from other datasets to rows."""
