"""`serve`: the MCP tools over streamable HTTP."""
