"""The `forge` setting in `repair/policy.yaml` says where pull requests are opened."""

import os
import re
from typing import Literal, Self

from pydantic import Field as Setting
from pydantic import field_validator, model_validator

from webmend.project.base import Model, invalid, server_address, variable_name
from webmend.secrets import remember

GITHUB = "https://github.com"


class ForgeSettings(Model):
    """A forge is a GitHub, Gitea or Forgejo server."""

    kind: Literal["github", "gitea", "forgejo"]
    repository: str = Setting(description="OWNER/NAME")
    url: str = Setting(GITHUB, description="The forge's front page")
    token_env: str | None = Setting(
        None, description="The token's variable: by default GITHUB_TOKEN, GITEA_TOKEN and so on"
    )
    max_open: int = Setting(10, ge=1, description="Further changes wait for their turn")

    @field_validator("repository")
    @classmethod
    def _owner_and_name(cls, repository: str) -> str:
        if not re.fullmatch(r"\w[\w.-]*/\.?[\w-][\w.-]*", repository):
            raise invalid("repository is not OWNER/NAME", "write it like acme/crawls")
        return repository

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        return server_address(url, "https://git.example.com")

    @field_validator("token_env")
    @classmethod
    def _a_name(cls, name: str | None) -> str | None:
        return variable_name(name, "token")

    @model_validator(mode="after")
    def _names_its_host(self) -> Self:
        if self.kind != "github" and self.url == GITHUB:
            raise invalid(f"{self.kind} has no default address", "add 'url: https://...'")
        return self

    @property
    def address(self) -> str:
        return f"{self.url}/{self.repository}"

    @property
    def token_variable(self) -> str:
        return self.token_env or f"{self.kind.upper()}_TOKEN"

    def token(self) -> str:
        """Return the token, or an empty string if it is not set."""
        token = os.environ.get(self.token_variable, "").strip()
        remember(token)
        return token

    def git_environment(self) -> dict[str, str]:
        """Return variables that give git the token for this forge alone, in no file or argument."""
        if not (token := self.token()):
            return {}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        answer = '!f() { printf "username=webmend\\npassword=%s\\n" "$WEBMEND_GIT_TOKEN"; }; f'
        environment = {"GIT_CONFIG_COUNT": str(first + 2), "WEBMEND_GIT_TOKEN": token}
        # The empty value turns off the user's own helpers, which would store the token.
        for number, helper in enumerate(["", answer], first):
            environment[f"GIT_CONFIG_KEY_{number}"] = f"credential.{self.url}.helper"
            environment[f"GIT_CONFIG_VALUE_{number}"] = helper
        return environment
