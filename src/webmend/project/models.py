"""The `model` setting in `repair/policy.yaml` names the language models that may propose."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import Field as Setting
from pydantic import JsonValue, field_validator, model_validator

from webmend.project.base import OR_A_STRING, Model, invalid

DEFAULT_MODEL = "claude-sonnet-5-6"
THINKING_TOKENS = 12_000
OWN_PARAMETERS = {
    *("model", "messages", "system", "tools", "stream", "output_config", "response_format"),
    *("max_tokens", "max_completion_tokens"),
}
Dollars = Annotated[float, Setting(ge=0, allow_inf_nan=False)]


class Prices(Model):
    """Prices are US dollars per million tokens. The defaults are placeholders, not a tariff."""

    input: Dollars = 3.0
    output: Dollars = 15.0
    cache_read: Dollars | None = Setting(None, description="By default, as input")
    cache_write: Dollars | None = Setting(None, description="By default, as input")


class Endpoint(Model):
    provider: Literal["anthropic", "openai"] = "anthropic"
    model: str = Setting(DEFAULT_MODEL, min_length=1)
    base_url: str | None = None
    key_env: str | None = Setting(None, description="The variable that holds the key")
    prices: Prices = Prices()
    effort: str | None = Setting(None, description="How hard it thinks, such as low or high")
    thinking_tokens: int | None = Setting(None, ge=0, description="Beside those of the answer")
    parameters: dict[str, JsonValue] = Setting({}, description="More keys for the request's body")
    timeout: float = Setting(300, gt=0, description="Seconds for one request")
    retries: int = Setting(2, ge=0, le=10)

    @field_validator("base_url")
    @classmethod
    def _http(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise invalid("base_url is not an HTTP address", "start it with https:// or http://")
        return url

    @field_validator("key_env")
    @classmethod
    def _a_name(cls, name: str | None) -> str | None:
        if name and not name.isidentifier():
            fix = "put the key in an environment variable, and its name here"
            raise invalid("key_env is not a variable's name", fix)
        return name

    @field_validator("parameters")
    @classmethod
    def _not_webmends_own(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in sorted(parameters.keys() & OWN_PARAMETERS):
            fix = "take it out; effort, thinking_tokens and max_output_tokens are settings"
            raise invalid(f"webmend sets '{name}' itself", fix, name)
        return parameters

    @model_validator(mode="after")
    def _names_its_model(self) -> Self:
        if self.provider == "openai" and "model" not in self.model_fields_set:
            raise invalid("an openai endpoint has no default model", "add 'model: ...'")
        return self

    @property
    def room_to_think(self) -> int:
        """Thinking counts as output. Another server may refuse a limit that its model lacks."""
        if self.thinking_tokens is not None:
            return self.thinking_tokens
        return THINKING_TOKENS if self.provider == "anthropic" or self.effort else 0

    @property
    def key_variable(self) -> str:
        return self.key_env or f"{self.provider.upper()}_API_KEY"

    @property
    def key(self) -> str | None:
        """Return the key, or None if unset. Another server gets OpenAI's key only by `key_env`."""
        if self.provider == "openai" and self.base_url and not self.key_env:
            return ""
        return os.environ.get(self.key_variable) or None


class Budget(Model):
    """A call that could exceed a limit is not made. Days are in UTC."""

    case_dollars: Dollars = 2.0
    day_dollars: Dollars = 10.0
    case_tokens: int = Setting(400_000, ge=0)
    day_tokens: int = Setting(3_000_000, ge=0)


class ModelPolicy(Model):
    """This says which endpoints to ask, in which order, and what they may cost."""

    model_config = OR_A_STRING

    endpoints: list[Endpoint] = Setting([Endpoint()], min_length=1)
    targets: Literal["open", "all"] = Setting("open", description="all: a second opinion as well")
    budget: Budget = Budget()
    page_characters: int = Setting(20_000, ge=500, description="The size of one page's view")
    max_output_tokens: int = Setting(4000, ge=1, le=20_000)

    @model_validator(mode="before")
    @classmethod
    def _bare_model(cls, data: Any) -> Any:
        return {"endpoints": [{"model": data}]} if isinstance(data, str) else data
