"""The site as an MCP server."""
