"""Proposers by the names that a policy or a command gives them."""

from collections.abc import Sequence
from itertools import takewhile

from webmend.errors import UsageError
from webmend.project import Project
from webmend.project.base import suggest
from webmend.repair.llm import Client
from webmend.repair.proposers.builtin import BuiltinProposer
from webmend.repair.proposers.interface import Proposer
from webmend.repair.proposers.model import ModelProposer

NAMES = {"builtin": "builtin", "model": "model", "claude": "model"}


def build_proposers(
    names: Sequence[str], project: Project | None = None, case_id: str | None = None
) -> list[Proposer]:
    """In order. The model is left out when no endpoint has its key."""
    for name in names:
        if name not in NAMES:
            raise UsageError(f"there is no proposer '{name}'", suggest(name, NAMES))
    proposers: list[Proposer] = []
    for name in dict.fromkeys(NAMES[name] for name in names):
        if name == "builtin":
            proposers.append(BuiltinProposer())
        elif client := Client.of(project, case_id):
            proposers.append(ModelProposer(client))
    return proposers


def before_the_model(names: Sequence[str]) -> list[Proposer]:
    return build_proposers(list(takewhile(lambda name: NAMES[name] != "model", names)))
