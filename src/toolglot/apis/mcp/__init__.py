"""Tools behind MCP servers. A Python file is served as one."""
