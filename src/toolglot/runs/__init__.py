"""A run apart from Prefect: its request, plan, runtime, shards and record."""
