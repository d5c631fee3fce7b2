"""A submission is a candidate file that someone other than the proposers sends through the gate."""

from dataclasses import dataclass
from pathlib import Path

PERSON, ASSISTANT = "person", "assistant"


@dataclass(frozen=True)
class Submission:
    path: Path
    author: str = PERSON
    by: str | None = None  # the person's name, for the history

    @property
    def is_a_persons(self) -> bool:
        """A person may offer again what was turned down, and vouch for values with no fixture."""
        return self.author == PERSON
