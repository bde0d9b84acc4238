"""Asks each case on stdin through the official Python SDKs, and prints what they return or throw."""

import json
import sys

import anthropic
import openai

gpt = openai.OpenAI(base_url=f"{sys.argv[1]}/v1", api_key="dummy-key", max_retries=0)
claude = anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy-key", max_retries=0)
MESSAGES = [{"role": "user", "content": "Hello"}]


def ask(api, stream, headers):
    resource, request, assembled = {
        "chat": (gpt.chat.completions, {"messages": MESSAGES}, lambda events: events.current_completion_snapshot),
        "responses": (gpt.responses, {"input": "Hello"}, lambda events: events.get_final_response()),
        "embeddings": (gpt.embeddings, {"input": "Hello", "encoding_format": "float"}, None),
        "messages": (
            claude.beta.messages,
            {"messages": MESSAGES, "max_tokens": 64},
            lambda events: events.get_final_message(),
        ),
    }[api]
    if not stream:
        return resource.create(model="small", extra_headers=headers, **request)
    with resource.stream(model="small", extra_headers=headers, **request) as events:
        events.until_done()
        return assembled(events)


def result_of(case):
    try:
        return ask(**case).model_dump(mode="json", warnings=False)
    except (openai.APIStatusError, anthropic.APIStatusError) as error:
        retry_after = error.response.headers.get("retry-after")
        return {"thrown": type(error).__name__, "message": error.message, "retry_after": retry_after}


json.dump([result_of(case) for case in json.load(sys.stdin)], sys.stdout)
