// The server that the conformance suite's scenarios describe, on the official SDK, in both eras.
// With --stdio it serves stdio. Otherwise it listens on loopback and prints its URL.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import * as sdk from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { askFor, image, resource, schemas, text, tools } from "./fixture-tools.mjs";

const user = (...blocks) => ({ messages: blocks.map((content) => ({ role: "user", content })) });
const prompts = {
  test_simple_prompt: () => user(text("This is a simple prompt for testing.")),
  test_prompt_with_arguments: ({ arg1, arg2 }) => user(text(`Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`)),
  test_prompt_with_embedded_resource: ({ resourceUri }) => user(resource(resourceUri), text("Process it.")),
  test_prompt_with_image: () => user(image, text("Analyze it.")),
  test_input_required_result_prompt: (_, request) => askFor(request, ["user_context"]) ?? user(text("In context.")),
};
const resources = {
  "test://static-text": { mimeType: "text/plain", text: "This is the content of the static text resource." },
  "test://static-binary": { mimeType: "image/png", blob: image.data },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};

function read(uri) {
  const id = uri.match(/^test:\/\/template\/(.+)\/data$/)?.[1];
  const found = id
    ? { mimeType: "application/json", text: JSON.stringify({ id, data: `Data for ID: ${id}` }) }
    : resources[uri];
  if (!found) throw new sdk.ProtocolError(-32602, "Resource not found", { uri });
  return { contents: [{ uri, ...found }] };
}

// The SDK compares `Mcp-Param-*` headers with the schema that this gives it.
class Fixture extends sdk.McpServer {
  toolInputSchemaJson = (name) => schemas[name];
}

function build() {
  const product = new Fixture({ name: "fixture", version: "1.0.0" }, { capabilities: { logging: {} } });
  const { server } = product;
  server.registerCapabilities({ tools: {}, prompts: {}, resources: { subscribe: true }, completions: {} });
  const listed = (things, more) => Object.keys(things).map((name) => ({ name, description: name, ...more(name) }));
  const run = (things, { name, arguments: given }, request) => {
    if (!things[name]) throw new sdk.ProtocolError(-32602, `Unknown name ${name}`);
    return things[name](given ?? {}, request);
  };
  const handlers = {
    "tools/list": () => ({ tools: listed(tools, (name) => ({ inputSchema: schemas[name] ?? { type: "object" } })) }),
    "tools/call": (params, request) => run(tools, params, request),
    "prompts/list": () => ({ prompts: listed(prompts, () => ({})) }),
    "prompts/get": (params, request) => run(prompts, params, request),
    "resources/list": () => ({ resources: listed(resources, (uri) => ({ uri })) }),
    "resources/templates/list": () => ({
      resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }],
    }),
    "resources/read": ({ uri }) => read(uri),
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "completion/complete": () => ({ completion: { values: ["paris"], total: 1, hasMore: false } }),
  };
  for (const [method, handle] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params }, context) => handle(params, context.mcpReq));
  }
  return product;
}

const sessions = new Map();
const stateless = sdk.createMcpHandler(build, { legacy: "reject" });

async function inSession(request) {
  const id = request.headers.get("mcp-session-id");
  if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
  const transport = new sdk.WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: (id) => sessions.delete(id),
  });
  await build().connect(transport);
  return transport.handleRequest(request);
}

async function fetch(request) {
  const refusal =
    sdk.hostHeaderValidationResponse(request, sdk.localhostAllowedHostnames()) ??
    sdk.originValidationResponse(request, sdk.localhostAllowedOrigins());
  return refusal ?? ((await sdk.isLegacyRequest(request)) ? inSession(request) : stateless.fetch(request));
}

if (process.argv.includes("--stdio")) {
  serveStdio(build);
} else {
  const listener = createServer(toNodeHandler({ fetch })).listen(0, "127.0.0.1", () => {
    console.log(JSON.stringify({ url: `http://127.0.0.1:${listener.address().port}/mcp` }));
  });
}
