"""This module sends requests to Claude through the anthropic SDK."""

import json
from typing import Any

import anthropic
import httpx2

from webmend.crawl.retrieval.state import retry_after
from webmend.project.models import Endpoint
from webmend.repair.llm.messages import OutageError, Reply, Request, ToolCall, Turn, Usage

CACHED = {"cache_control": {"type": "ephemeral"}}
ANSWERED = ("end_turn", "stop_sequence", "tool_use")
LONGEST_WAIT = 120  # seconds, as in OpenAI's SDK


def send(endpoint: Endpoint, request: Request) -> Reply:
    try:
        with anthropic.Anthropic(
            api_key=endpoint.key,
            base_url=endpoint.base_url,
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
            http_client=anthropic.DefaultHttpxClient(event_hooks={"response": [_refuse_long_wait]}),
        ) as client:
            message = client.messages.create(model=endpoint.model, **_arguments(request))
    except (anthropic.AnthropicError, json.JSONDecodeError) as error:
        raise OutageError(str(error)) from error
    try:
        return _reply(message)
    except (AttributeError, TypeError):  # The SDK passes on whatever a server sends.
        raise OutageError("the reply is not a message of Anthropic's API") from None


def _refuse_long_wait(response: httpx2.Response) -> None:
    """Forbid a retry after a long Retry-After, since the SDK would sleep even for a day."""
    if retry_after(response.headers) > LONGEST_WAIT:
        response.headers["x-should-retry"] = "false"


def _arguments(request: Request) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"type": "text", "text": part} for part in request.parts]
    if len(parts) > 1:
        parts[-2] |= CACHED
    turns = [message for turn in request.turns for message in _messages(turn)]
    arguments: dict[str, Any] = {
        "max_tokens": request.max_tokens,
        "system": [{"type": "text", "text": request.system, **CACHED}],
        "messages": [{"role": "user", "content": parts}, *turns],
    }
    if request.shape:
        schema = anthropic.transform_schema(request.shape)
        arguments["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    if request.tools:
        arguments["messages"][-1]["content"][-1] |= CACHED
        arguments["tools"] = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.arguments.model_json_schema(),
            }
            for tool in request.tools
        ]
    return arguments


def _messages(turn: Turn) -> list[dict[str, Any]]:
    reply = turn.reply
    text = [{"type": "text", "text": reply.text}] if reply.text else []
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call)}
        for call in reply.calls
    ]
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in zip(reply.calls, turn.results, strict=True)
    ]
    return [
        {"role": "assistant", "content": [*reply.thinking, *text, *uses]},
        {"role": "user", "content": results},
    ]


def _input(call: ToolCall) -> Any:
    """Parse a call's arguments, which may be malformed after a failover from another provider."""
    try:
        return json.loads(call.arguments)
    except ValueError:
        return {}


def _reply(message: anthropic.types.Message) -> Reply:
    blocks, used = message.content or [], message.usage
    return Reply(
        "answered" if message.stop_reason in ANSWERED else str(message.stop_reason),
        "".join(block.text for block in blocks if block.type == "text"),
        [ToolCall(b.id, b.name, json.dumps(b.input)) for b in blocks if b.type == "tool_use"],
        Usage(
            used.input_tokens or 0,
            used.output_tokens or 0,
            used.cache_read_input_tokens or 0,
            used.cache_creation_input_tokens or 0,
        ),
        [block.to_dict() for block in blocks if block.type.endswith("thinking")],
    )
