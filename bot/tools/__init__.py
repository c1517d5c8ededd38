"""The tools with which a model, or an MCP client, searches and reads within a scope."""
