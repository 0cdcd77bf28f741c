"""Scoring one prediction against one row. It needs no snapshot, database or event loop."""
