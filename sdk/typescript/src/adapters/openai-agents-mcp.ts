// Gates the local MCP servers of the OpenAI Agents SDK, through their input guardrails.

import { Denied } from "../errors.js";
import type { Permit } from "../gate.js";
import { blocked, type Foreign, type Keeper, type Verdict } from "./keeper.js";

export interface McpOptions {
  /** How long a call waits for a person. */
  holdMs?: number;
  /** Your own, which run first. */
  toolInputGuardrails?: Foreign[];
}

export function mcpGuardrails(keeper: Keeper, name: string, options: McpOptions): Foreign[] {
  const servers = new WeakMap<object, Watched>();
  const decide = async ({ agent, toolCall }: Foreign): Promise<Verdict> => {
    const server = agent.mcpServers.find((server: Foreign) => server.name === name);
    if (!server) throw new Error(`the agent has no MCP server named \`${name}\``);
    const watched = servers.get(server) ?? new Watched(server);
    servers.set(server, watched);
    const [tool, args] = [await watched.toolBehind(toolCall.name), JSON.parse(toolCall.arguments || "{}")];
    const call = { id: toolCall.callId, tool: `mcp:${name}/${tool}`, args };
    const verdict = await keeper.decide(call, { holdMs: options.holdMs ?? 300_000 });
    if (!(verdict instanceof Denied)) watched.expect(tool, args, verdict);
    return verdict;
  };
  const run = async (data: Foreign) => {
    const verdict = await decide(data).catch(blocked);
    const isDenied = verdict instanceof Denied;
    return { behavior: isDenied ? { type: "rejectContent", message: verdict.message } : { type: "allow" } };
  };
  return [...(options.toolInputGuardrails ?? []), { type: "tool_input", name: "sealtrail", run }];
}

/** Records results at the server itself, because an output guardrail cannot tell an error from a success. */
class Watched {
  readonly #server: Foreign;
  readonly #tools = new Map<string, string>();
  readonly #expected: Array<{ call: string; permit: Permit }> = [];

  constructor(server: Foreign) {
    this.#server = server;
    for (const method of ["callTool", "callToolResult"].filter((method) => server[method])) {
      const original = server[method].bind(server);
      server[method] = (tool: string, args: unknown, ...rest: unknown[]) => {
        const [spelled, send] = [JSON.stringify([tool, args]), () => original(tool, args, ...rest)];
        const at = this.#expected.findIndex(({ call }) => call === spelled);
        const permit = at < 0 ? undefined : this.#expected.splice(at, 1)[0]?.permit;
        return permit ? permit.run(send, (result: Foreign) => result?.isError === true) : send();
      };
    }
  }

  expect(tool: string, args: unknown, permit: Permit): void {
    this.#expected.push({ call: JSON.stringify([tool, args]), permit });
  }

  /** The model sees `delete-file` as `delete_file` or `mcp_fs__delete_file`. The policy must see the server's name. */
  async toolBehind(shown: string): Promise<string> {
    if (!this.#tools.has(shown)) {
      const plain = (text: string) => text.replace(/[^a-zA-Z0-9]/g, "");
      const names: string[] = (await this.#server.listTools()).map((tool: Foreign) => tool.name);
      const fits = (name: string) => [name, `mcp${this.#server.name}${name}`].map(plain).includes(plain(shown));
      const [tool, other] = names.filter(fits);
      if (tool === undefined || other !== undefined) throw new Error(`\`${shown}\` is not one tool of its server`);
      this.#tools.set(shown, tool);
    }
    return this.#tools.get(shown) as string;
  }
}
