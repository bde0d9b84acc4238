// The OpenAI Agents SDK: gated tools, interruptions that the signer answers, and recorded responses.

import { Denied } from "../errors.js";
import type { RunHandle, ToolUse } from "../run.js";
import { type Call, type Foreign, Keeper, notApproved, recordResponse, usageOf } from "./keeper.js";
import { type McpOptions, mcpGuardrails } from "./openai-agents-mcp.js";

export class SealtrailAgents {
  readonly #keeper: Keeper;

  constructor(run: RunHandle) {
    this.#keeper = new Keeper(run);
  }

  /**
   * Builds a gated tool with the SDK's `tool`. A call that the policy asks about becomes an interruption.
   * Your own `needsApproval` and input guardrails still apply to the calls that the policy permits.
   */
  tool<Tool>(build: (options: Foreign) => Tool, options: ToolOptions): Tool {
    const keeper = this.#keeper;
    const callOf = (context: Foreign, id: string, input: unknown): Call => {
      const isResumed = context?.isToolApproved?.({ toolName: built.name, callId: id }) === true;
      return { id, tool: name, args: typeof input === "string" ? JSON.stringify(input) : input, isResumed };
    };
    const name = options.name ?? options.execute.name;
    const built: Foreign = build({
      ...options,
      name,
      async needsApproval(context: Foreign, input: unknown, id: string) {
        const call = callOf(context, id, input);
        const verdict = call.isResumed ? "paused" : await keeper.decideEarly(call);
        if (verdict instanceof Denied || verdict === "paused") return verdict === "paused";
        const own = options.needsApproval;
        const asks = Boolean(typeof own === "function" ? await own(context, input, id) : own);
        if (asks) await keeper.release(id, "The application asks first.");
        return asks;
      },
      async execute(input: unknown, context: Foreign, details: Foreign) {
        const verdict = await keeper.take(callOf(context, details?.toolCall?.callId, input));
        if (!(verdict instanceof Denied)) return verdict.run(() => options.execute(input, context, details));
        // The SDK's own text for an error tells the model to try again. Plain text would not fit a schema.
        if (options.outputSchema) throw verdict;
        return verdict.message;
      },
    });
    built.inputGuardrails = built.inputGuardrails?.map((guardrail: Foreign) => ({
      ...guardrail,
      async run(data: Foreign) {
        const output = await guardrail.run(data);
        const isAllowed = (output.behavior?.type ?? "allow") === "allow";
        if (!isAllowed) await keeper.release(data.toolCall.callId, `The guardrail ${guardrail.name} rejected it.`);
        return output;
      },
    }));
    return built;
  }

  /** Options for the MCP server of this `name`, whose calls are then decided as `mcp:NAME/TOOL`. */
  mcp(name: string, options: McpOptions = {}): { toolInputGuardrails: Foreign[] } {
    return { toolInputGuardrails: mcpGuardrails(this.#keeper, name, options) };
  }

  /** Gives a run's state the signer's answers. Interruptions with no answer after `waitMs` stay as they are. */
  async applyDecisions(state: Foreign, { waitMs = 0 }: { waitMs?: number } = {}): Promise<void> {
    const apply = async (item: Foreign) => {
      const answer = item.rawItem.callId && (await this.#keeper.answerFor(item.rawItem.callId, waitMs));
      if (!answer || answer.state === "requested") return;
      if (answer.state === "approved") state.approve(item);
      else state.reject(item, { message: notApproved(answer) });
    };
    await Promise.all(state.getInterruptions().map(apply));
  }

  /** Records a result's `rawResponses`, each once. Their calls that met no gate appear in the story as ungated. */
  async recordResponses(responses: ReadonlyArray<Foreign>, model: string, provider = "openai"): Promise<void> {
    for (const response of responses.filter((response) => !recorded.has(response))) {
      recorded.add(response);
      const { usage, output, responseId } = response;
      await recordResponse(this.#keeper.run, provider, model, () => ({
        facts: { response_id: responseId },
        tool_uses: output.flatMap(toolUses),
        usage: usageOf(usage?.inputTokens, usage?.outputTokens, {
          cache_read_tokens: usage?.inputTokensDetails?.[0]?.cached_tokens,
          reasoning_tokens: usage?.outputTokensDetails?.[0]?.reasoning_tokens,
        }),
      }));
    }
  }
}

export interface ToolOptions {
  name?: string;
  execute(input: Foreign, context?: Foreign, details?: Foreign): unknown;
  needsApproval?: boolean | ((context: Foreign, input: Foreign, callId?: string) => unknown);
  [more: string]: unknown;
}

/** A resumed run's `rawResponses` begin with those from before the interruption. */
const recorded = new WeakSet<object>();

function toolUses(item: Foreign, index: number): ToolUse[] {
  if (!item.type?.endsWith("_call")) return [];
  const executed_by = item.type === "hosted_tool_call" ? "provider" : "client";
  const args = item.arguments ?? item.action ?? item.operation;
  return [{ id: item.callId ?? item.id ?? `${item.type}-${index}`, name: item.name ?? item.type, args, executed_by }];
}
