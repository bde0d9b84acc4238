// Asks each case on stdin through the official TypeScript SDKs, and prints what they return or throw.

import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const gpt = new OpenAI({ baseURL: `${process.argv[2]}/v1`, apiKey: "dummy-key", maxRetries: 0 });
const claude = new Anthropic({ baseURL: process.argv[2], apiKey: "dummy-key", maxRetries: 0 });
const messages = [{ role: "user", content: "Hello" }];
const apis = {
  chat: [gpt.chat.completions, { messages }, "finalChatCompletion"],
  responses: [gpt.responses, { input: "Hello" }, "finalResponse"],
  embeddings: [gpt.embeddings, { input: "Hello", encoding_format: "float" }],
  messages: [claude.beta.messages, { messages, max_tokens: 64 }, "finalMessage"],
};

const results = [];
for (const { api, stream, headers } of await json(process.stdin)) {
  const [resource, request, assembled] = apis[api];
  const call = [{ model: "small", ...request }, { headers }];
  try {
    results.push(await (stream ? resource.stream(...call)[assembled]() : resource.create(...call)));
  } catch (error) {
    const retry_after = error.headers?.get("retry-after");
    results.push({ thrown: error.constructor.name, message: error.message, retry_after });
  }
}
console.log(JSON.stringify(results));
