"""This module holds the built-in proposer, and makes the proposers that a policy names."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from webmend.errors import UsageError
from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.json_records import match_records, without_shared_paths
from webmend.learn.repair import relocate
from webmend.learn.tasks import Proposal, RepairTask
from webmend.plugins import IMPORT_PATH, load_plugin
from webmend.project import Project
from webmend.project.base import suggest
from webmend.project.policy import PROPOSERS
from webmend.repair.llm import Client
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


def _plugin(path: str) -> Proposer:
    if not IMPORT_PATH.fullmatch(path):
        raise UsageError(f"there is no proposer '{path}'", suggest(path, PROPOSERS))
    found = load_plugin(path)
    with suppress(TypeError):
        if isinstance(proposer := found(), Proposer):
            return proposer
    fix = "name a class that takes no arguments, and has a name and a propose(task) method"
    raise UsageError(f"{path} is not a proposer", fix)


class BuiltinProposer:
    name = "builtin"

    def propose(self, task: RepairTask) -> Proposal:
        proved = match_records(task)
        left = [target for target in task.targets if target not in proved.notes]
        if ROWS in proved.selectors:  # The other fields are asked for again, in the new rows.
            left = [target for target in left if target.startswith(FOLLOW)]
        rest = relocate(replace(task, targets=left)) if left else Proposal()
        both = Proposal(proved.selectors | rest.selectors, proved.notes | rest.notes)
        return without_shared_paths(task, both)
