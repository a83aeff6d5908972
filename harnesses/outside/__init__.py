"""The tools that reach beyond the workspace: the web, and MCP servers."""
