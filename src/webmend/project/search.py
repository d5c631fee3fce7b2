"""The `search` setting in `repair/policy.yaml` names the service that `webmend discover` asks."""

import os
from typing import Literal, Self

from pydantic import Field as Setting
from pydantic import field_validator, model_validator

from webmend.project.base import Model, invalid, server_address, variable_name
from webmend.secrets import remember

SERPAPI = "https://serpapi.com"


class SearchSettings(Model):
    """A search service is a SearXNG instance or SerpApi."""

    kind: Literal["searxng", "serpapi"]
    url: str = Setting(SERPAPI, description="The service's front page")
    key_env: str = Setting("SERPAPI_API_KEY", description="The variable that holds SerpApi's key")
    timeout: float = Setting(60, gt=0, description="Seconds for one query")

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        return server_address(url, "http://localhost:8888")

    @field_validator("key_env")
    @classmethod
    def _a_name(cls, name: str) -> str | None:
        return variable_name(name, "key")

    @model_validator(mode="after")
    def _names_its_host(self) -> Self:
        if self.kind == "searxng" and self.url == SERPAPI:
            raise invalid("searxng has no default address", "add 'url: http://localhost:8888'")
        return self

    def key(self) -> str:
        """Return the key, or an empty string if it is not set."""
        key = os.environ.get(self.key_env, "").strip()
        remember(key)
        return key
