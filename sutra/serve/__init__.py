"""`sutra serve`: a program's functions over HTTP, or as MCP tools."""
