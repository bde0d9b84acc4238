// One run for the whole process, with the adapters for it.

import { basename } from "node:path";
import type { SealtrailAgents } from "./adapters/openai-agents.js";
import type { SealtrailAI } from "./adapters/vercel-ai.js";
import { Client, type RunOptions } from "./client.js";
import { orWarn } from "./errors.js";
import { RunHandle } from "./run.js";
import { register } from "./session.js";

export interface Instrumented {
  client: Client;
  run: RunHandle;
  ai: SealtrailAI;
  agents: SealtrailAgents;
}

export type InstrumentOptions = RunOptions & { agent?: string; signer?: string };

let instrumented: Promise<Instrumented> | undefined;

/**
 * Registers a run, and gives the same on a second call. The run is closed when the process ends, unless an approval waits.
 * No signal handler is installed: after a signal or `process.exit()`, the companion process closes it.
 */
export function instrument(options: InstrumentOptions = {}): Promise<Instrumented> {
  instrumented ??= begin(options).catch((error) => {
    instrumented = undefined;
    throw error;
  });
  return instrumented;
}

async function begin({ agent, signer, ...options }: InstrumentOptions): Promise<Instrumented> {
  const client = new Client({ signer });
  const name = agent ?? basename(process.argv[1] ?? "node").replace(/\.[cm]?[jt]s$/, "");
  const origin = { template: { ...options, agent: { name } }, closeAtExit: true };
  const run = new RunHandle(client, await register(client, origin), origin);
  process.once("beforeExit", () => orWarn("the run's end", () => client.ask("close_owned_runs", {})));
  const [{ sealtrailAI }, { SealtrailAgents }] = await Promise.all([
    import("./adapters/vercel-ai.js"),
    import("./adapters/openai-agents.js"),
  ]);
  return { client, run, ai: sealtrailAI(run), agents: new SealtrailAgents(run) };
}
