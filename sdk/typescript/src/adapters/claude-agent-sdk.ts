// The Claude Agent SDK: hooks that gate and hold every call, recorded responses, and a session store that shows edits.

import { Denied, orWarn } from "../errors.js";
import type { Permit } from "../gate.js";
import type { RunHandle, ToolUse } from "../run.js";
import { blocked, type Foreign, Keeper, recordResponse } from "./keeper.js";

/** The hold ends well before the hook's timeout, so that the model hears why. */
const HOOK_TIMEOUT_SECONDS = 600;
const LONGEST_HOLD_MS = 540_000;

type Hook = (input: Foreign, id: string | undefined, options: { signal: AbortSignal }) => Promise<Foreign>;
type Matchers = Array<{ hooks: Hook[]; timeout?: number; onFailure?: "block" }>;

/** For `options.hooks`. A call that the policy asks about is held for `holdMs`, at most 540 s, and then blocked. */
export function sealtrailHooks(
  run: RunHandle,
  { holdMs = LONGEST_HOLD_MS }: { holdMs?: number } = {},
): Record<"PreToolUse" | "PostToolUse" | "PostToolUseFailure" | "SessionEnd", Matchers> {
  const keeper = new Keeper(run);
  const running = new Map<string, Permit>();
  const decide: Hook = async ({ tool_name, tool_input, tool_use_id, cwd }, _, { signal }) => {
    const call = { id: tool_use_id, tool: tool_name.replace(/^mcp__(.+?)__/, "mcp:$1/"), args: tool_input };
    return keeper.decide(call, { cwd, signal, holdMs: Math.min(holdMs, LONGEST_HOLD_MS) });
  };
  const before: Hook = async (input, ...rest) => {
    const verdict = await decide(input, ...rest).catch(blocked);
    if (verdict instanceof Denied) {
      const denial = { permissionDecision: "deny", permissionDecisionReason: verdict.message };
      return { hookSpecificOutput: { hookEventName: "PreToolUse", ...denial } };
    }
    running.set(input.tool_use_id, verdict);
    // To answer `allow` would skip the application's own permission checks.
    return {};
  };
  const after: Hook = async ({ hook_event_name, tool_use_id, tool_response, error }) => {
    const permit = running.get(tool_use_id);
    running.delete(tool_use_id);
    await (hook_event_name === "PostToolUse" ? permit?.settle("ok", tool_response) : permit?.settle("error", error));
    return {};
  };
  const end: Hook = () => orWarn("the run's end", () => keeper.run.close()).then(() => ({}));
  return {
    PreToolUse: [{ hooks: [before], timeout: HOOK_TIMEOUT_SECONDS, onFailure: "block" }],
    PostToolUse: [{ hooks: [after] }],
    PostToolUseFailure: [{ hooks: [after] }],
    SessionEnd: [{ hooks: [end] }],
  };
}

/** Passes on the messages of a `query`, and records the model's responses among them. */
export async function* recordMessages<M>(messages: AsyncIterable<M>, run: RunHandle): AsyncGenerator<M> {
  // A response comes as one message for each of its blocks.
  let parts: Foreign[] = [];
  const record = async () => {
    const [last, blocks] = [parts.at(-1), parts.flatMap((part) => part.content)];
    parts = [];
    if (!last) return;
    await recordResponse(run, "anthropic", last.model, () => ({
      facts: { response_id: last.id },
      stop_reason: last.stop_reason,
      tool_uses: blocks.filter((block) => block.type.endsWith("tool_use")).map(toolUse),
      usage: last.usage && {
        input_tokens: last.usage.input_tokens,
        output_tokens: last.usage.output_tokens,
        cache_read_tokens: last.usage.cache_read_input_tokens,
        cache_write_tokens: last.usage.cache_creation_input_tokens,
      },
    }));
  };
  try {
    for await (const message of messages as AsyncIterable<Foreign>) {
      const isResponse = message.type === "assistant";
      if (message.type === "result" || (isResponse && message.message.id !== parts[0]?.id)) await record();
      if (isResponse) parts.push(message.message);
      yield message;
    }
  } finally {
    await record();
  }
}

interface SessionStore {
  append(key: Foreign, entries: Foreign[]): Promise<void>;
  load(key: Foreign): Promise<Foreign[] | null>;
}

/** Signs each saved transcript's digest. One that changed in the store since then gives a `state_tamper` gap. */
export function sealtrailSessionStore<S extends SessionStore>(store: S, run: RunHandle): S {
  const keeper = new Keeper(run);
  const digest = (value: unknown) => run.client.ask<string>("digest", { value: value ?? [] });
  const sign = async ({ sessionId, subpath }: Foreign, before: unknown, now: unknown) => {
    const key = ["transcript", sessionId, subpath].filter(Boolean).join("/");
    await keeper.run.stateWrite(key, await digest(now), await digest(before));
  };
  const wrapped: SessionStore = {
    async append(key, entries) {
      // A copy, since a store in memory may hand out the list that it appends to.
      const before = await orWarn("a transcript", async () => [...((await store.load(key)) ?? [])]);
      await store.append(key, entries);
      if (before) await orWarn("a transcript", async () => sign(key, before, await store.load(key)));
    },
    async load(key) {
      const found = await store.load(key);
      await orWarn("a transcript", () => sign(key, found, found));
      return found;
    },
  };
  // A load in the middle of an append would look like an edit.
  let turn: Promise<unknown> = Promise.resolve();
  const inTurn =
    (method: Foreign) =>
    (...given: unknown[]) =>
      (turn = turn.catch(() => {}).then(() => method(...given)));
  return new Proxy(store, {
    get(target: Foreign, name) {
      if (name === "append" || name === "load") return inTurn(wrapped[name]);
      return typeof target[name] === "function" ? target[name].bind(target) : target[name];
    },
  });
}

function toolUse({ type, id, name, input }: Foreign): ToolUse {
  return { id, name, args: input, executed_by: type === "tool_use" ? "client" : "provider" };
}
