"""A skill is a folder with a SKILL.md in the Agent Skills format, and a playbook beside it."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field as Setting

from webmend.errors import UsageError
from webmend.project import yamlfile
from webmend.project.base import Model
from webmend.skills.playbook import Playbook, Tested

TEXT, PLAYBOOK = "SKILL.md", "playbook.yaml"
FRONT_MATTER = re.compile(r"(---\r?\n.*?\n)---(?:\r?\n|$)", re.S)
NAME = r"^[a-z0-9]+(-[a-z0-9]+)*$"


class FrontMatter(Model):
    name: str = Setting(pattern=NAME, max_length=64)
    description: str = Setting(pattern=r"^[^<>]+$", max_length=1024)
    license: str | None = None
    compatibility: str | None = None
    metadata: dict[str, str] = {}
    allowed_tools: str | None = Setting(None, alias="allowed-tools")


@dataclass(frozen=True)
class Skill:
    front: FrontMatter
    body: str  # Markdown
    playbook: Playbook

    @property
    def name(self) -> str:
        return self.front.name

    @classmethod
    def read(cls, folder: Path) -> "Skill":
        path = folder / TEXT
        with path.open("rb") as file:
            text = file.read(yamlfile.MAX_BYTES).decode("utf-8-sig", "replace")
        if not (found := FRONT_MATTER.match(text)):
            fix = "start it with name: and description: between two lines of ---"
            raise UsageError("has no front matter", fix, path, 1)
        front = yamlfile.parse(found[1].encode(), FrontMatter, path)
        if front.name != folder.name:
            raise UsageError(
                "its name differs from the folder", f"write name: {folder.name}", path, 2
            )
        playbook = _playbook(folder / PLAYBOOK, path)
        return cls(front, text[found.end() :].strip(), playbook)

    def markdown(self) -> str:
        front = self.front.model_dump(by_alias=True, exclude_defaults=True)
        return f"---\n{yaml.safe_dump(front, sort_keys=False, width=2000)}---\n\n{self.body}\n"

    def files(self) -> dict[str, bytes]:
        """Return the skill's files by their paths in the project."""
        files = {TEXT: self.markdown().encode(), PLAYBOOK: yamlfile.dump(self.playbook)}
        return {f"skills/{self.name}/{name}": content for name, content in files.items()}

    def summary(self) -> dict[str, Any]:
        facts = self.playbook.model_dump(mode="json", exclude={"format"})
        return {"name": self.name, "description": self.front.description} | facts


def _playbook(path: Path, text: Path) -> Playbook:
    """Load the playbook. Without one, a skill is advice: searchable, but only for readers."""
    if path.exists():
        return yamlfile.load(path, Playbook)
    return Playbook(tested=Tested(on=date.fromtimestamp(text.stat().st_mtime), target="not stated"))
