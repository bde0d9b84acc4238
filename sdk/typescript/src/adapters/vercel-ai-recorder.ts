// Middleware for the Vercel AI SDK that records each model response, whole or streamed.

import { messageOf } from "../errors.js";
import { type Foreign, type Keeper, recordResponse, usageOf } from "./keeper.js";

export function recorder(keeper: Keeper) {
  /** Gives the function that records the response from its parts. */
  const begin = ({ provider, modelId }: Foreign, streamed: boolean) => {
    const [run, began] = [keeper.run, performance.now()];
    return (parts: Foreign[]) =>
      recordResponse(run, provider, modelId, () => {
        const [finish, failure] = ["finish", "error"].map((type) => parts.find((part) => part.type === type));
        const { inputTokens: input, outputTokens: output } = finish?.usage ?? {};
        const calls = parts.filter((part) => part.type === "tool-call").map(toolUse);
        return {
          streamed,
          duration_ms: Math.round(performance.now() - began),
          stop_reason: finish?.finishReason?.unified,
          error:
            failure &&
            messageOf(failure.error)
              .slice(0, 1000)
              .replace(/\p{Surrogate}/gu, "?"),
          facts: { aborted: streamed && !finish },
          tool_uses: calls,
          usage: usageOf(input?.total, output?.total, {
            cache_read_tokens: input?.cacheRead,
            cache_write_tokens: input?.cacheWrite,
            reasoning_tokens: output?.reasoning,
          }),
        };
      });
  };

  return {
    async wrapGenerate({ doGenerate, model }: Foreign): Promise<Foreign> {
      const record = begin(model, false);
      const result = await orRecord(doGenerate, record);
      await record([...result.content, { type: "finish", usage: result.usage, finishReason: result.finishReason }]);
      return result;
    },

    async wrapStream({ doStream, model }: Foreign): Promise<Foreign> {
      const record = begin(model, true);
      const result = await orRecord(doStream, record);
      return { ...result, stream: watched(result.stream, record) };
    },
  };
}

type Recorder = (parts: Foreign[]) => Promise<unknown>;

function toolUse({ toolCallId, toolName, input, providerExecuted }: Foreign) {
  const executed_by = providerExecuted ? ("provider" as const) : ("client" as const);
  return { id: toolCallId, name: toolName, args: input || "{}", executed_by };
}

async function orRecord(request: () => PromiseLike<Foreign>, record: Recorder): Promise<Foreign> {
  try {
    return await request();
  } catch (error) {
    await record([{ type: "error", error }]);
    throw error;
  }
}

/** Records once: when the stream finishes, fails or is given up. */
function watched(stream: ReadableStream, record: Recorder): ReadableStream {
  const reader = stream.getReader();
  const kept: Foreign[] = [];
  let recorded: Promise<unknown> | undefined;
  const end = (...last: Foreign[]) => (recorded ??= record([...kept, ...last]));
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await orRecord(
        () => reader.read(),
        (parts) => end(...parts),
      );
      if (["tool-call", "finish", "error"].includes(value?.type)) kept.push(value);
      if (done || value.type === "finish") await end();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel(reason) {
      await Promise.all([end(), reader.cancel(reason)]);
    },
  });
}
