// The fixture's tools. Each takes its arguments and the SDK's view of the request.

import { setTimeout as pause } from "node:timers/promises";
import { ProtocolError } from "@modelcontextprotocol/server";

export const text = (text) => ({ type: "text", text });
export const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
export const resource = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });

const result = (...content) => ({ content });
const form = (message, properties) => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const sampling = (prompt) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text(prompt) }], maxTokens: 100 },
});
const questions = {
  capital_question: sampling("Capital of France?"),
  greeting: sampling("Greet."),
  client_roots: { method: "roots/list", params: {} },
};
const question = (key) => questions[key] ?? form(`What is ${key}?`, { name: { type: "string" } });

/** The result that asks for these keys, or nothing once they are all answered. */
export function askFor(request, keys, requestState) {
  if (keys.every((key) => request.inputResponses?.[key])) return undefined;
  const inputRequests = Object.fromEntries(keys.map((key) => [key, question(key)]));
  return { resultType: "input_required", inputRequests, requestState };
}

const asking = (keys, state) => (_, request) => {
  if (![undefined, state].includes(request.requestState())) throw new ProtocolError(-32602, "The state was changed");
  return askFor(request, keys, state) ?? result(text(`Hello, state-ok: ${JSON.stringify(request.inputResponses)}`));
};
const relaying = (ask) => async (given, request) =>
  result(text(`Completed: ${JSON.stringify(await request.send(ask(given)))}`));
const inSteps = (step) => async (_, request) => {
  for (const progress of [0, 50, 100]) {
    await step(request, progress);
    await pause(20);
  }
  return result(text("Done."));
};

const choices = ["option1", "option2", "option3"];
const titled = choices.map((choice) => ({ const: choice, title: choice }));
const capabilitiesOf = (request) => request.envelope?.["io.modelcontextprotocol/clientCapabilities"] ?? {};

export const schemas = {
  test_header: { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } },
  json_schema_2020_12_tool: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { $anchor: "addressDef", type: "object" } },
    properties: { address: { $ref: "#/$defs/address" }, phone: { type: "string" }, email: { type: "string" } },
    allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
    if: { required: ["address"] },
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
    then: { required: ["phone"] },
    else: { required: ["email"] },
    additionalProperties: false,
  },
};

export const tools = {
  test_simple_text: () => result(text("This is a simple text response for testing.")),
  test_header: ({ region }) => result(text(`In ${region}.`)),
  json_schema_2020_12_tool: () => result(text("Done.")),
  test_image_content: () => result(image),
  test_audio_content: () => result({ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }),
  test_embedded_resource: () => result(resource("test://embedded-resource")),
  test_multiple_content_types: () => result(text("Mixed:"), image, resource("test://mixed-content-resource")),
  test_error_handling: () => ({
    ...result(text("This tool intentionally returns an error for testing")),
    isError: true,
  }),
  test_tool_with_logging: inSteps((request, step) =>
    request.notify({ method: "notifications/message", params: { level: "info", data: `At ${step}` } }),
  ),
  test_tool_with_progress: inSteps((request, progress) => {
    const progressToken = request._meta?.progressToken;
    return (
      progressToken === undefined ||
      request.notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } })
    );
  }),
  test_sampling: relaying(({ prompt }) => sampling(prompt)),
  test_elicitation: relaying(({ message }) =>
    form(message, { username: { type: "string" }, email: { type: "string" } }),
  ),
  test_elicitation_sep1034_defaults: relaying(() =>
    form("Defaults", {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  ),
  test_elicitation_sep1330_enums: relaying(() =>
    form("Choices", {
      untitledSingle: { type: "string", enum: choices },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: choices, enumNames: choices },
      untitledMulti: { type: "array", items: { type: "string", enum: choices } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  ),
  test_missing_capability: asking(["greeting"]),
  test_streaming_elicitation: asking(["user_name"]),
  test_logging_tool: () => result(text("Nothing was logged.")),
  test_input_required_result_elicitation: asking(["user_name"]),
  test_input_required_result_sampling: asking(["capital_question"]),
  test_input_required_result_list_roots: asking(["client_roots"]),
  test_input_required_result_request_state: asking(["confirm"], "confirming"),
  test_input_required_result_tampered_state: asking(["confirm"], "confirming"),
  test_input_required_result_multiple_inputs: asking(["user_name", "greeting", "client_roots"], "several"),
  test_input_required_result_capabilities: (given, request) =>
    asking([capabilitiesOf(request).elicitation ? "user_name" : "greeting"])(given, request),
  test_input_required_result_multi_round: (_, request) => {
    const first = request.requestState() === "second" ? undefined : askFor(request, ["step1"], "first");
    return first ?? askFor(request, ["step2"], "second") ?? result(text("Both are answered."));
  },
};
