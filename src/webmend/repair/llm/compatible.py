"""This module sends requests to any OpenAI-compatible endpoint through the openai SDK."""

import json
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from webmend.project.models import Endpoint
from webmend.repair.llm.failures import OutageError, TimeoutCounter, refusal_or_outage
from webmend.repair.llm.messages import Reply, Request, ToolCall, Turn, Usage

STOPS = {
    "stop": "answered",
    "tool_calls": "answered",
    "length": "max_tokens",
    "content_filter": "refusal",
}
# Gemini refuses a call that it has not signed, unless it is marked as its manual says.
FROM_ANOTHER_MODEL = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}


def send(endpoint: Endpoint, request: Request, timeouts: TimeoutCounter) -> Reply:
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
            http_client=openai.DefaultHttpxClient(event_hooks=timeouts.hooks),
        ) as client:
            create = client.chat.completions.create
            completion = create(model=endpoint.model, **limit, **_arguments(endpoint, request))
    except (openai.OpenAIError, json.JSONDecodeError) as error:
        return refusal_or_outage(error)
    try:
        return _reply(completion)
    except (AttributeError, TypeError, IndexError):  # The SDK passes on whatever a server sends.
        raise OutageError("the reply is not a chat completion") from None


def _arguments(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    arguments: dict[str, Any] = {
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": "\n\n".join(request.parts)},
            *(message for turn in request.turns for message in _messages(endpoint, turn)),
        ],
        "extra_body": endpoint.parameters,
    }
    if endpoint.effort:
        arguments["reasoning_effort"] = endpoint.effort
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


def _messages(endpoint: Endpoint, turn: Turn) -> list[dict[str, Any]]:
    calls: list[dict[str, Any]] = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in turn.reply.calls
    ]
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in zip(turn.reply.calls, turn.results, strict=True)
    ]
    if turn.reply.author == endpoint:
        return [turn.reply.original, *results]
    if "gemini" in endpoint.model:
        calls[0] |= FROM_ANOTHER_MODEL
    return [{"role": "assistant", "content": turn.reply.text, "tool_calls": calls}, *results]


def _reply(completion: ChatCompletion) -> Reply:
    choice, usage = completion.choices[0], Usage()
    if used := completion.usage:
        cached = (used.prompt_tokens_details and used.prompt_tokens_details.cached_tokens) or 0
        # Gemini counts its thinking only in the total.
        output = max(used.completion_tokens, (used.total_tokens or 0) - used.prompt_tokens)
        usage = Usage(used.prompt_tokens - cached, output, cached)
    message = choice.message
    calls = [
        ToolCall(call.id, call.function.name, call.function.arguments)
        for call in message.tool_calls or []
        if call.type == "function"
    ]
    stop = "refusal" if message.refusal else STOPS.get(choice.finish_reason, choice.finish_reason)
    return Reply(str(stop), message.content or "", calls, usage, message.to_dict(exclude_none=True))
