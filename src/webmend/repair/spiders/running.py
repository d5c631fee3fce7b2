"""This module replays callbacks on kept pages, in a child process with a time limit."""

import base64
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from webmend.history.tables import Visit
from webmend.page import Page
from webmend.project.fixtures import Fixture
from webmend.repair.spiders.trace import CallOutcome
from webmend.secrets import scrub_text

CHILD = "webmend.adopt.replay"
CALL_SECONDS = 20
START_SECONDS = 60
OUTCOME = TypeAdapter(CallOutcome)


@dataclass(frozen=True, eq=False)
class KeptCall:
    """This is a page with all else that its callback was given."""

    page: Page
    inputs: dict[str, Any]  # as the add-on saved them, with the spider under `spider`
    records: list[dict[str, Any]] = field(default_factory=list)  # what it yielded then
    visit: Visit | None = None  # unless it is a fixture

    @classmethod
    def of(cls, fixture: Fixture) -> Self:
        return cls(fixture.page(), fixture.recorded.call or {}, fixture.recorded.records)


def run_calls(
    root: Path,
    calls: Sequence[KeptCall],
    files: Mapping[str, bytes] | None = None,
    seconds: float = CALL_SECONDS,
) -> list[CallOutcome]:
    """Replay calls with the project's code, taking these files in place of those on disk."""
    if not calls:
        return []
    sources = {path: base64.b64encode(content).decode() for path, content in (files or {}).items()}
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "calls.jsonl"), Path(folder, "outcomes.jsonl")
        with asked.open("w") as file:
            print(json.dumps({"files": sources, "seconds": seconds}), file=file)
            for call in calls:
                page = {"url": call.page.url, "type": call.page.content_type}
                print(
                    json.dumps(call.inputs | {"page": page | {"text": call.page.text}}), file=file
                )
        answered.touch()
        ending = _run(root, asked, answered, START_SECONDS + seconds * 3 + len(calls))
        lines = answered.read_bytes().split(b"\n")[:-1]
    lost = [CallOutcome(error=f"was not replayed: {ending}")] * (len(calls) - len(lines))
    return [*map(OUTCOME.validate_json, lines), *lost]


def outcomes_of(
    root: Path, calls: Sequence[KeptCall], files: Mapping[str, bytes] | None = None
) -> dict[KeptCall, CallOutcome]:
    return dict(zip(calls, run_calls(root, calls, files), strict=True))


def _run(root: Path, asked: Path, answered: Path, seconds: float) -> str:
    """Run the child, and say how it ended."""
    command = [sys.executable, "-P", "-m", CHILD, str(asked), str(answered)]
    try:
        done = subprocess.run(
            command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return f"the replay took more than {seconds:g} s"
    last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return scrub_text(last[:300]) or f"the replay ended with status {done.returncode}"
