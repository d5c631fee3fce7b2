"""What the routes share: the project, who is asking, and the cases whose pages are parsed."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.operate.comparison import compare, families_in_case
from webmend.operate.decisions import revision
from webmend.operate.fixing import Fixer
from webmend.orchestration.attribution import REVIEWER_HEADER, reviewer_in
from webmend.project import Family, Project
from webmend.web.access import AccessRules

KEPT = 6  # Each holds up to some hundred parsed pages.


@dataclass
class Workspace:
    root: Path
    rules: AccessRules
    new_sites: dict[str, Any] = field(default_factory=dict)
    _recent: dict[Hashable, tuple[Fixer, Lock]] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    @property
    def project(self) -> Project:
        """Open the project for each use, since its files change while the server runs."""
        return Project(self.root)

    def case(self, case_id: str) -> Case:
        try:
            return Cases(self.project.state).get(case_id)
        except UsageError as error:
            if error.file:
                raise
            raise HTTPException(404, error.problem) from None

    @contextmanager
    def opened(
        self, case: Case, family: str | None = None, *, anew: bool = False
    ) -> Iterator[Fixer]:
        """Lend a case's pages to one request at a time, since they cache what is read on them.

        A page that is loaded reads them `anew`, as the schema or the spider may have been edited.
        """
        project = self.project
        names = families_in_case(project, case)
        if family and family not in names:
            raise HTTPException(404, f"{case.id} is not about the family '{family}'")
        own = Family(project, case.site, family or names[0])
        key = case.model_dump_json(), revision(project, case), own.name
        with self._lock:
            kept = self._recent.pop(key, None)
            fixer, turn = kept if kept and not anew else (Fixer(compare(case, own)), Lock())
            self._recent[key] = fixer, turn
            for old in list(self._recent)[:-KEPT]:
                del self._recent[old]
        with turn:
            yield fixer


def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def _reviewer(request: Request) -> str | None:
    return reviewer_in(request.headers.get(REVIEWER_HEADER))


Shared = Annotated[Workspace, Depends(_workspace)]
Reviewer = Annotated[str | None, Depends(_reviewer)]  # On loopback it is None: the git user.
