"""These classes describe a conversation with a model, independently of the provider."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from webmend.project.models import Endpoint


@dataclass(frozen=True)
class Finished:
    """A tool returns this to end the conversation."""

    result: Any


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], str | Finished]  # It gets validated arguments; its text goes to the model.


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # apart from those read from or written to the cache
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    stop: str  # "answered", or why it is no answer
    text: str = ""
    calls: Sequence[ToolCall] = ()
    usage: Usage = Usage()
    # A provider signs its model's thinking, and wants the reply back just as it sent it.
    original: Any = None
    author: Endpoint | None = None


@dataclass(frozen=True)
class Turn:
    reply: Reply
    results: Sequence[str]  # one for each call


@dataclass(frozen=True)
class Request:
    system: str
    parts: Sequence[str]  # All but the last are cached.
    max_tokens: int
    shape: type[BaseModel] | None = None
    tools: Sequence[Tool] = ()
    turns: list[Turn] = field(default_factory=list)

    @property
    def characters(self) -> int:
        said = (text for turn in self.turns for text in (turn.reply.text, *turn.results))
        return sum(map(len, (self.system, *self.parts, *said)))
