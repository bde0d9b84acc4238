// The official TypeScript client. Takes a plan as JSON, makes its calls, and prints what it saw.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { url, command, negotiate, calls } = JSON.parse(process.argv[2]);
const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode: negotiate ? "auto" : "legacy" } };
const client = new Client({ name: "interop", version: "1.0.0" }, options);
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "someone" } }));

await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url))
    : new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }),
);
const { tools } = await client.listTools();
const results = [];
for (const call of calls) results.push(await client.callTool(call));
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results }));
