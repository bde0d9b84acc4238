//! `mcp`: the TRAIL tools as an MCP server.
