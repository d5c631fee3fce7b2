"""Write JSON Schemas of a project's YAML files, so that editors complete and check them."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from webmend.project.base import Stored
from webmend.project.datasets import Dataset
from webmend.project.files import write_atomically
from webmend.project.policy import Policy
from webmend.project.rollout import Rollout
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.skills.playbook import Playbook

MODELS: tuple[type[Stored], ...] = (
    Site,
    Strategy,
    Schema,
    Selectors,
    Rollout,
    Policy,
    Dataset,
    Playbook,
)


class _ForEditors(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> dict[str, Any]:
        """Allow numbers and booleans: editors see `0123` and `no` as such, and webmend as text."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(model: type[Stored]) -> dict[str, Any]:
    described = model.model_json_schema(schema_generator=_ForEditors)
    # A file with only comments is empty, which is enough if nothing is required.
    kinds = "object" if "required" in described else ["object", "null"]
    return {"$schema": _ForEditors.schema_dialect} | described | {"type": kinds}


def write_schemas(folder: Path) -> list[Path]:
    files = {folder / f"{model.__name__.lower()}.json": json_schema(model) for model in MODELS}
    for path, schema in files.items():
        write_atomically(path, json.dumps(schema, indent=2).encode() + b"\n")
    return list(files)
