// Adds TRAIL to a server that is built on the official MCP SDK. The binary says what to do with each message.

import { messageOf, orWarn } from "./errors.js";
import type { Trail } from "./trail.js";

const WATCHED = ["initialize", "server/discover", "tools/list", "tools/call"];

interface Message {
  id?: string | number;
  method?: string;
  params?: Record<string, unknown>;
}

interface Transport {
  start(): Promise<void>;
  send(message: object, options?: unknown): Promise<void>;
  onmessage?: (message: Message, extra?: unknown) => void;
}

/** What `Server` and `McpServer` have in common, in versions 1 and 2 of the SDK. */
interface Server {
  connect(transport: never, ...rest: never[]): Promise<void>;
  server?: Server;
}

/**
 * Adds `get_trail`, `mark_trail`, `get_trail_stats` and discovery. Call it before `connect`.
 * A call that carries `_trail` is logged when it ends. `autoLog` limits that to the tools that publish.
 */
export function addTrail<S extends Server>(server: S, trail: Trail, { autoLog = [] }: { autoLog?: string[] } = {}): S {
  const inner = server.server ?? server;
  const connect = inner.connect.bind(inner);
  inner.connect = (transport, ...rest) => {
    intercept(transport, trail, autoLog);
    return connect(transport, ...rest);
  };
  return server;
}

function intercept(transport: Transport, trail: Trail, auto_log: string[]): void {
  const [start, send] = [transport.start.bind(transport), transport.send.bind(transport)];
  const requests = new Map<unknown, Message>();

  /** What the server is to see of a call, if anything. */
  const prepare = async (request: Message): Promise<Message | undefined> => {
    const reply = (body: object) => send({ jsonrpc: "2.0", id: request.id, ...body }).then(() => undefined);
    type Step = { result?: object; arguments?: object } | null;
    const step = await trail.ask<Step>("mcp_request", { request, auto_log }).catch((error) => new Error(error));
    if (step instanceof Error) return reply({ error: { code: -32603, message: messageOf(step) } });
    if (step?.result) return reply(step);
    requests.set(request.id, request);
    return step ? { ...request, params: { ...request.params, ...step } } : request;
  };

  // The SDK sets `onmessage` just before it starts the transport.
  transport.start = () => {
    const deliver = transport.onmessage;
    // A cancellation must not overtake its call.
    let inOrder: Promise<unknown> = Promise.resolve();
    transport.onmessage = (message, extra) => {
      const next = async () => {
        if (message.method === "notifications/cancelled") requests.delete(message.params?.requestId);
        if (message.method === "tools/call") return prepare(message);
        if (WATCHED.includes(message.method ?? "")) requests.set(message.id, message);
        return message;
      };
      const pass = (seen?: Message) => seen && deliver?.(seen, extra);
      inOrder = inOrder.then(() => orWarn("an MCP message", () => next().then(pass)));
    };
    return start();
  };

  transport.send = async (response: Message, options) => {
    const request = response.method ? undefined : requests.get(response.id);
    if (!request) return send(response, options);
    requests.delete(response.id);
    const result = await orWarn("a TRAIL entry", () => trail.ask("mcp_response", { request, response, auto_log }));
    return send(result ? { jsonrpc: "2.0", id: response.id, result } : response, options);
  };
}
