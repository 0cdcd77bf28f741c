"""Measuring a model against a snapshot, and checking conversations from anywhere."""
