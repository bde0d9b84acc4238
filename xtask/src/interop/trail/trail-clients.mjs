// Both generations of the official TypeScript client use `sealtrail mcp`, over stdio and HTTP.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const command = process.argv.at(-1);
const info = { name: "interop", version: "1" };
const stdio = { command, args: ["mcp"], env: process.env };
const stateless = { versionNegotiation: { mode: "auto" } };
let posts = 0;

async function exercise(client, transport, version) {
  await client.connect(transport);
  if (version) assert.equal(client.getNegotiatedProtocolVersion(), version);
  const { experimental, extensions } = client.getServerCapabilities();
  assert.equal(experimental.trail.conformance, "full");
  assert.deepEqual(extensions["io.github.timoncool/trail"], experimental.trail);
  const names = (await client.listTools()).tools.map((tool) => tool.name);
  assert.deepEqual(names.slice(0, 4), ["get_trail", "mark_trail", "get_trail_stats", "get_unused_ids"]);

  const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
  const content_id = `shop:image:${++posts}`;
  const entry = await call("mark_trail", {
    content_id,
    action: "posted",
    requester: "r",
    details: { title: "\ud83c" },
  });
  assert.deepEqual(await call("get_trail", { content_id }), { entries: [entry], total: 1 });
  assert.equal((await call("get_trail_stats", {})).total_entries, posts);
  assert.deepEqual(await call("get_unused_ids", { content_ids: [content_id, "a:b:c"] }), { unused: ["a:b:c"] });
  assert.equal((await client.callTool({ name: "get_trail", arguments: { since: "soon" } })).isError, true);
  await client.close();
}

const server = spawn(command, ["mcp", "--listen", "127.0.0.1:0", "--json"]);
try {
  const url = new URL(JSON.parse(await once(server.stdout, "data")).url);
  await exercise(new ClientV1(info), new StdioV1(stdio));
  await exercise(new ClientV1(info), new HttpV1(url));
  await exercise(new v2.Client(info), new StdioV2(stdio), "2025-11-25");
  await exercise(new v2.Client(info, stateless), new StdioV2(stdio), "2026-07-28");
  await exercise(new v2.Client(info, stateless), new v2.StreamableHTTPClientTransport(url), "2026-07-28");
} finally {
  server.kill();
}
