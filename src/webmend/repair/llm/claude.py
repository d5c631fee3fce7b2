"""This module sends requests to Claude through the anthropic SDK."""

import json
from typing import Any

import anthropic
import httpx2

from webmend.crawl.retrieval.state import retry_after
from webmend.project.models import Endpoint
from webmend.repair.llm.failures import OutageError, TimeoutCounter, refusal_or_outage
from webmend.repair.llm.messages import Reply, Request, ToolCall, Turn, Usage

CACHED = {"cache_control": {"type": "ephemeral"}}
ANSWERED = ("end_turn", "stop_sequence", "tool_use")
LONGEST_WAIT = 120  # seconds, as in OpenAI's SDK


def send(endpoint: Endpoint, request: Request, timeouts: TimeoutCounter) -> Reply:
    hooks = timeouts.hooks
    hooks["response"].append(_refuse_long_wait)
    try:
        with anthropic.Anthropic(
            api_key=endpoint.key,
            base_url=endpoint.base_url,
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
            http_client=anthropic.DefaultHttpxClient(event_hooks=hooks),
        ) as client:
            message = client.messages.create(**_arguments(endpoint, request))
    except (anthropic.AnthropicError, json.JSONDecodeError) as error:
        return refusal_or_outage(error)
    try:
        return _reply(message)
    except (AttributeError, TypeError):  # The SDK passes on whatever a server sends.
        raise OutageError("the reply is not a message of Anthropic's API") from None


def _refuse_long_wait(response: httpx2.Response) -> None:
    """Forbid a retry after a long Retry-After, since the SDK would sleep even for a day."""
    if retry_after(response.headers) > LONGEST_WAIT:
        response.headers["x-should-retry"] = "false"


def _arguments(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"type": "text", "text": part} for part in request.parts]
    if len(parts) > 1:
        parts[-2] |= CACHED
    turns = [message for turn in request.turns for message in _messages(endpoint, turn)]
    arguments: dict[str, Any] = {
        "model": endpoint.model,
        "extra_body": endpoint.parameters,
        "max_tokens": request.max_tokens,
        "system": [{"type": "text", "text": request.system, **CACHED}],
        "messages": [{"role": "user", "content": parts}, *turns],
    }
    output: dict[str, Any] = {"effort": endpoint.effort} if endpoint.effort else {}
    if request.shape:
        schema = anthropic.transform_schema(_all_required(request.shape.model_json_schema()))
        output["format"] = {"type": "json_schema", "schema": schema}
    if output:
        arguments["output_config"] = output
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


def _all_required(schema: dict[str, Any]) -> dict[str, Any]:
    """Each optional property multiplies a strict decoder's work. Null says "none" as well."""
    for shape in (schema, *schema.get("$defs", {}).values()):
        for name, own in shape.get("properties", {}).items():
            own.pop("default", None)
            shape["required"] = list(dict.fromkeys([*shape.get("required", []), name]))
    return schema


def _messages(endpoint: Endpoint, turn: Turn) -> list[dict[str, Any]]:
    reply = turn.reply
    text: list[dict[str, Any]] = (
        [{"type": "text", "text": reply.text}] if reply.text.strip() else []
    )
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call)}
        for call in reply.calls
    ]
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in zip(reply.calls, turn.results, strict=True)
    ]
    return [
        {
            "role": "assistant",
            "content": reply.original if reply.author == endpoint else text + uses,
        },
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
        # The API may send a text of white space, but refuses to take one.
        [block.to_dict() for block in blocks if block.type != "text" or block.text.strip()],
    )
