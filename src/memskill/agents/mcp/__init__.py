"""The MCP server. Nothing here may be imported by a hook or by another command: the SDK takes a second to load."""
