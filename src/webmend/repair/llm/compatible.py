"""This module sends requests to any OpenAI-compatible endpoint through the openai SDK."""

import json
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from webmend.project.models import Endpoint
from webmend.repair.llm.messages import OutageError, Reply, Request, ToolCall, Turn, Usage

STOPS = {
    "stop": "answered",
    "tool_calls": "answered",
    "length": "max_tokens",
    "content_filter": "refusal",
}


def send(endpoint: Endpoint, request: Request) -> Reply:
    # OpenAI has renamed this limit; the servers that follow its format have not.
    limit: dict[str, Any] = {
        "max_tokens" if endpoint.base_url else "max_completion_tokens": request.max_tokens
    }
    try:
        with openai.OpenAI(
            api_key=endpoint.key or "none",
            base_url=endpoint.base_url,
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
        ) as client:
            create = client.chat.completions.create
            completion = create(model=endpoint.model, **limit, **_arguments(request))
    except (openai.OpenAIError, json.JSONDecodeError) as error:
        raise OutageError(str(error)) from error
    try:
        return _reply(completion)
    except (AttributeError, TypeError, IndexError):  # The SDK passes on whatever a server sends.
        raise OutageError("the reply is not a chat completion") from None


def _arguments(request: Request) -> dict[str, Any]:
    arguments: dict[str, Any] = {
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": "\n\n".join(request.parts)},
            *(message for turn in request.turns for message in _messages(turn)),
        ]
    }
    if request.shape:
        strict = openai.pydantic_function_tool(request.shape)["function"]
        schema = {"name": strict["name"], "schema": strict["parameters"], "strict": True}
        arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        arguments["tools"] = [
            openai.pydantic_function_tool(t.arguments, name=t.name, description=t.description)
            for t in request.tools
        ]
    return arguments


def _messages(turn: Turn) -> list[dict[str, Any]]:
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in turn.reply.calls
    ]
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in zip(turn.reply.calls, turn.results, strict=True)
    ]
    return [{"role": "assistant", "content": turn.reply.text, "tool_calls": calls}, *results]


def _reply(completion: ChatCompletion) -> Reply:
    choice, usage = completion.choices[0], Usage()
    if used := completion.usage:
        cached = (used.prompt_tokens_details and used.prompt_tokens_details.cached_tokens) or 0
        usage = Usage(used.prompt_tokens - cached, used.completion_tokens, cached)
    message = choice.message
    calls = [
        ToolCall(call.id, call.function.name, call.function.arguments)
        for call in message.tool_calls or []
        if call.type == "function"
    ]
    stop = "refusal" if message.refusal else STOPS.get(choice.finish_reason, choice.finish_reason)
    return Reply(str(stop), message.content or "", calls, usage)
