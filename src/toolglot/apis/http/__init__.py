"""The executor for tools that are HTTP requests."""
