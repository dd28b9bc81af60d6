"""The MCP server: thin tools over the sharing use case."""
