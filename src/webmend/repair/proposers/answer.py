"""This module reads a model's or a person's answer, which holds selectors and notes only."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic import Field as Setting
from pydantic import ValidationError

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.json_records import match_records
from webmend.learn.repair import shortlist
from webmend.learn.tasks import Proposal, RepairTask
from webmend.project import yamlfile
from webmend.project.base import Model, suggest
from webmend.project.selectors import LITERAL, MAX_LENGTH, Selector, Selectors

SHORTLISTED = 5
MAX_NESTING = 6
NOTE_LENGTH = 500


class TargetAnswer(Model):
    """One target's selector: a pick, a column, an xpath, a css or a json. None abstains."""

    target: str
    note: str = Setting("", description="What moved, or why there is no sure answer")
    pick: int | None = Setting(None, description="A number from this target's shortlist")
    column: str | None = Setting(None, description="The head of a table's column, in a row")
    xpath: str | None = None
    css: str | None = None
    in_: str | None = Setting(None, alias="in", description="XPath of the node that holds JSON")
    json_: str | None = Setting(None, alias="json", description="JMESPath")
    regex: str | None = Setting(None, description="Keeps the first group of the match's text")
    scale: float | None = Setting(None, description="0.01 for an amount given in cents")


class SelectorAnswer(Model):
    answers: list[TargetAnswer]


def shortlists_for(task: RepairTask, targets: Sequence[str]) -> dict[str, list[Selector]]:
    """Number the selectors that an answer may pick, with those that known records prove first."""
    proved = match_records(task).selectors
    listed = {t: [proved.get(t), *shortlist(task, t, SHORTLISTED)] for t in targets}
    return {
        t: list(dict.fromkeys(filter(None, found)))[:SHORTLISTED] for t, found in listed.items()
    }


def to_proposal(answer: SelectorAnswer, shortlists: Mapping[str, Sequence[Selector]]) -> Proposal:
    proposal = Proposal()
    for choice in answer.answers:
        if note := " ".join(choice.note.split())[:NOTE_LENGTH]:
            proposal.notes[choice.target] = note
        try:
            if selector := _selector(choice, shortlists.get(choice.target, ())):
                proposal.selectors[choice.target] = selector
        except ValueError as error:
            proposal.malformed[choice.target] = str(error)[:NOTE_LENGTH]
    return proposal


def _selector(choice: TargetAnswer, listed: Sequence[Selector]) -> Selector | None:
    given = choice.model_dump(by_alias=True, exclude={"target", "note", "pick"})
    given = {key: value for key, value in given.items() if value}
    if choice.pick is not None and given.keys().isdisjoint({"column", "xpath", "css", "json"}):
        if not 1 <= choice.pick <= len(listed):
            raise ValueError(f"the shortlist has no number {choice.pick}")
        picked = listed[choice.pick - 1]
        given = {key.rstrip("_"): value for key, value in picked if value} | given
    if not given:
        return None
    _check_size(given)
    try:
        return Selector.model_validate(given)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None


def _check_size(data: Any) -> None:
    """Limit selectors before validation runs them: each level of nesting can double the work."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            _check_size(item)
    elif isinstance(data, str):
        if len(data) > MAX_LENGTH:
            raise ValueError(f"a selector is longer than {MAX_LENGTH} characters")
        steps = ((sign == "[") - (sign == "]") for sign in LITERAL.sub("", data))
        if max(accumulate(steps), default=0) > MAX_NESTING:
            raise ValueError(f"a selector is nested more than {MAX_NESTING} deep")


def read_candidate(
    path: Path, current: Extractor, task: Callable[[], RepairTask]
) -> Proposal | Selectors:
    """Read a file that holds an answer in the model's format, or a whole selector version.

    The task is costly to build, and needed only for an answer that picks from its shortlists.
    """
    data = yamlfile.load(path, dict[str, Any])
    if "layouts" in data:
        try:
            _check_size(data)
        except ValueError as error:
            raise UsageError(str(error), "write a simpler one", path) from None
        return yamlfile.load(path, Selectors, {"fields": current.schema.fields})
    if "answers" not in data:
        fix = 'write {"answers": [...]} as the packet says, or a version with layouts:'
        raise UsageError("is neither an answer nor a selector version", fix, path)
    answer = yamlfile.load(path, SelectorAnswer)
    known = targets_of(current)
    for choice in answer.answers:
        if choice.target not in known:
            problem = f"there is no target '{choice.target}'"
            raise UsageError(
                problem, suggest(choice.target, known), path, _line(path, choice.target)
            )
    picked = [choice.target for choice in answer.answers if choice.pick is not None]
    proposal = to_proposal(answer, shortlists_for(task(), picked) if picked else {})
    for target, reason in proposal.malformed.items():
        raise UsageError(f"{target}: {reason}", "correct this answer", path, _line(path, target))
    return proposal


def targets_of(current: Extractor) -> set[str]:
    links = (FOLLOW + name for layout in current.selectors.layouts for name in layout.follow)
    return {*current.schema.fields, *links, ROWS}


def _line(path: Path, target: str) -> int | None:
    lines = enumerate(path.read_text(errors="replace").splitlines(), 1)
    return next((number for number, line in lines if "target" in line and target in line), None)
