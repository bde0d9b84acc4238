// A server on the official SDK, with TRAIL added.

import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { Trail } from "sealtrail";
import { addTrail } from "sealtrail/mcp";
import { z } from "zod";

const server = addTrail(new McpServer({ name: "chat", version: "1" }), new Trail("data", "chat"));
for (const name of ["send-post", "wipe-all"]) {
  const answer = ({ text }) => ({ content: [{ type: "text", text: `sent ${text}` }] });
  server.registerTool(name, { inputSchema: z.strictObject({ text: z.string() }) }, answer);
}
await server.connect(new StdioServerTransport());
