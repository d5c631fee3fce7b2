"""Collect the diagnoses that the checks report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from webmend.errors import UsageError
from webmend.secrets import scrub_text

T = TypeVar("T")
Level = Literal["ok", "note", "fault"]  # A note is about something that a project can do without.


@dataclass(frozen=True)
class Diagnosis:
    level: Level
    message: str
    fix: str = ""
    file: str | None = None
    line: int | None = None

    @property
    def located(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


@dataclass(frozen=True)
class Diagnoses:
    root: Path
    all: list[Diagnosis] = field(default_factory=list)

    def add(
        self,
        level: Level,
        message: str,
        fix: str = "",
        file: Path | None = None,
        line: int | None = None,
    ) -> None:
        if file and file.is_relative_to(self.root):
            file = file.relative_to(self.root)
        diagnosis = Diagnosis(
            level, scrub_text(message), fix, file.as_posix() if file else None, line
        )
        if diagnosis not in self.all:
            self.all.append(diagnosis)

    def attempt(self, step: Callable[..., T], *arguments: Any, **options: Any) -> T | None:
        """Return the step's result, or record its faults and return None."""
        try:
            return step(*arguments, **options)
        except (UsageError, OSError) as error:
            first = UsageError.of(error)
            for fault in sorted([first, *first.others], key=lambda fault: fault.line or 0):
                self.add("fault", fault.problem, fault.fix, fault.file, fault.line)
        return None
