"""This module makes the proposers that a policy or a command names."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from webmend.errors import UsageError
from webmend.plugins import IMPORT_PATH, load_plugin
from webmend.project import Project
from webmend.project.base import suggest
from webmend.project.policy import PROPOSERS
from webmend.repair.llm import Client
from webmend.repair.proposers.builtin import BuiltinProposer
from webmend.repair.proposers.interface import Proposer
from webmend.repair.proposers.model import ModelProposer


def build_proposers(
    names: Sequence[str], project: Project | None = None, case_id: str | None = None
) -> list[Proposer]:
    """Make the proposers in order. The model is left out when no endpoint has its key."""
    proposers: list[Proposer] = []
    for name in dict.fromkeys(PROPOSERS.get(name, name) for name in names):
        if name == "builtin":
            proposers.append(BuiltinProposer())
        elif name != "model":
            proposers.append(_plugin(name))
        elif client := Client.of(project, case_id):
            proposers.append(ModelProposer(client))
    return proposers


def before_the_model(names: Sequence[str]) -> list[Proposer]:
    return build_proposers(list(takewhile(lambda name: PROPOSERS.get(name) != "model", names)))


def _plugin(path: str) -> Proposer:
    if not IMPORT_PATH.fullmatch(path):
        raise UsageError(f"there is no proposer '{path}'", suggest(path, PROPOSERS))
    found = load_plugin(path)
    with suppress(TypeError):
        if isinstance(proposer := found(), Proposer):
            return proposer
    fix = "name a class that takes no arguments, and has a name and a propose(task) method"
    raise UsageError(f"{path} is not a proposer", fix)
