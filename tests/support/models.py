"""A stand-in for hosted models, at the wire: Anthropic's Messages API and OpenAI's chat API.

    model = serve_model(Say({"answers": []}), Use("probe", {"url": "..."}), Down(529))
    webmend(project, "repair", env=model.environment)

Replies are given in order. One may be a function of the request's JSON that returns a reply.
"""

import json
from dataclasses import dataclass, field

from tests.support.web import LoopbackSite, Reply

KEY = "test-key-of-the-loopback-model"
JSON = {"Content-Type": "application/json"}
FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}


@dataclass
class Say:
    """Text, or data to be sent as JSON text. `stop` is in Anthropic's words."""

    content: object = ""
    stop: str = "end_turn"
    input_tokens: int = 1000
    output_tokens: int = 100
    cached_tokens: int = 0
    calls: list = field(default_factory=list)  # of (a tool's name, its arguments)
    thinks: bool = False  # If so, it signs a thought before each call, as Claude and Gemini do.

    @property
    def text(self):
        return self.content if isinstance(self.content, str) else json.dumps(self.content)


def Use(name, arguments):
    """A call of one tool."""
    return Say(stop="tool_use", calls=[(name, arguments)])


def Down(status=529, message="Overloaded"):
    """An error, which the SDKs retry at once if its status allows it."""
    error = {"type": "error", "error": {"type": "api_error", "message": message}}
    return Reply(json.dumps(error), status, JSON | {"retry-after-ms": 1})


class LoopbackModel(LoopbackSite):
    def __init__(self, *replies):
        super().__init__(
            {"/v1/messages": self._messages, "/v1/chat/completions": self._chat_completions}
        )
        self.replies = list(replies)
        self.signed = []  # the content of each reply that has thinking

    @property
    def environment(self):
        """All that a default project needs to ask this server."""
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    @property
    def prompts(self):
        """For each request, all the text that the model was shown."""
        return ["\n\n".join(_texts([b.get("system"), b["messages"]])) for b in self.bodies]

    def _messages(self, request):
        body = json.loads(request.body)
        if not (request.headers.get("Authorization") or request.headers.get("x-api-key")):
            return Down(401, "a key is required")
        return self._reply(body, _messages_fault(body) or self._altered(body), _message)

    def _chat_completions(self, request):
        body = json.loads(request.body)
        return self._reply(body, _chat_fault(body), _completion)

    def _altered(self, body):
        turns = (one["content"] for one in body["messages"] if one["role"] == "assistant")
        for content in turns:
            ids = {block["id"] for block in content if block["type"] == "tool_use"}
            own = [one for one in self.signed if any(block.get("id") in ids for block in one)]
            if own not in ([], [content]) or (not own and '"thinking"' in json.dumps(content)):
                return "thinking blocks in the assistant message cannot be modified"
        return None

    def _reply(self, body, fault, render):
        if fault or not self.replies:
            return Down(400, fault or "the test's script has no more replies")
        reply = self.replies.pop(0)
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, Reply):
            return reply
        answer = render(reply, body["model"], f"{self.server.server_port}_{len(self.requests)}")
        if reply.thinks:
            self.signed.append(answer.get("content"))
        return Reply(json.dumps(answer), 200, JSON)


def _texts(data):
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item)
    elif isinstance(data, dict):
        yield from _texts(data.get("text") or data.get("content"))


def _messages_fault(body):
    """Some of the rules by which the real API turns a request down."""
    contents = [message["content"] for message in body["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    used = [block["id"] for block in blocks if block["type"] == "tool_use"]
    if used != [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]:
        return "each tool_use block needs its tool_result"
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        return "text content blocks must be non-empty"
    if json.dumps(body).count('"cache_control": {') > 4:
        return "at most 4 blocks may have cache_control"
    schema = body.get("output_config", {}).get("format", {}).get("schema", {})
    if len(_optional(schema)) > 24 or json.dumps(schema).count('"anyOf"') > 16:
        return "the schema has too many optional parameters, or parameters with union types"
    return None if body.get("max_tokens") else "max_tokens is required"


def _optional(schema):
    shapes = [schema, *schema.get("$defs", {}).values()]
    return [n for s in shapes for n in s.get("properties", {}) if n not in s.get("required", [])]


def _chat_fault(body):
    called = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
    answered = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    firsts = (m["tool_calls"][0] for m in body["messages"] if m.get("tool_calls"))
    if "gemini" in body["model"] and not all("extra_content" in call for call in firsts):
        return "Function call is missing a thought_signature in functionCall parts."
    if _optional(body.get("response_format", {}).get("json_schema", {}).get("schema", {})):
        return "'required' must include every key in properties"
    return None if called == answered else "each tool call needs its tool message"


def _message(say, model, turn):
    uses = [
        {"type": "tool_use", "id": f"toolu_{turn}_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(say.calls)
    ]
    if say.thinks:
        thought = {"type": "thinking", "thinking": "Let me see."}
        uses = [block for use in uses for block in (thought | {"signature": use["id"]}, use)]
    return {
        "id": f"msg_{turn}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [*([{"type": "text", "text": say.text}] if say.text else []), *uses],
        "stop_reason": say.stop,
        "stop_sequence": None,
        "usage": {
            "input_tokens": say.input_tokens,
            "output_tokens": say.output_tokens,
            "cache_read_input_tokens": say.cached_tokens,
            "cache_creation_input_tokens": 0,
        },
    }


def _completion(say, model, turn):
    calls = [
        {
            "id": f"call_{turn}_{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for n, (name, arguments) in enumerate(say.calls)
    ]
    if say.thinks:
        calls[0]["extra_content"] = {"google": {"thought_signature": f"signed-{turn}"}}
    message = {"role": "assistant", "content": say.text or None, "tool_calls": calls or None}
    finish = FINISH_REASONS.get(say.stop, say.stop)
    prompt_tokens = say.input_tokens + say.cached_tokens
    return {
        "id": f"chatcmpl-{turn}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": say.output_tokens,
            "total_tokens": prompt_tokens + say.output_tokens,
            "prompt_tokens_details": {"cached_tokens": say.cached_tokens},
        },
    }
