"""Calling other people's APIs, politely and safely."""
