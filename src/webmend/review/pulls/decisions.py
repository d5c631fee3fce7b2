"""Take in what people have done on the forge: merged, closed or reopened a pull request."""

from collections.abc import Iterator
from functools import cached_property

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.history.locks import lock
from webmend.review.changes import reject
from webmend.review.drafts import CaseFiles
from webmend.review.following import follow_merge, forgiven, mark_approved
from webmend.review.forges import ForgeError, Pull
from webmend.review.pulls.record import MergedPull
from webmend.review.pulls.rounds import RoundPart, is_undecided
from webmend.secrets import scrub_text

MAX_REASON = 500


class Decisions(RoundPart):
    def take_base(self) -> Iterator[str]:
        """Update the local base. If that fails, the cases that wait for it say why."""
        try:
            yield from self.remote.take_base()
        except UsageError as error:
            for case, pull in self._ended:
                if pull.merged and is_undecided(case) and not self._has_arrived(pull):
                    self.cases.update(case, reason=f"{pull.url} is merged, but {error.problem}")
            raise

    def take_merges(self) -> Iterator[str]:
        for case, pull in self._ended:
            if pull.merged and self._has_arrived(pull):
                by = pull.merged_by.login if pull.merged_by else None
                case, record = self._approved(case, pull, by), self.record_of(case)
                self.cases.log(case, "pull_merged", pull.url, actor=by)
                merged = [*record.merged, MergedPull(number=pull.number, versions=case.versions)]
                record.save(self.project, number=None, agreed=None, closed=None, merged=merged)
                yield f"{case.id}: merged by {by or 'someone'}"

    def take_rejections(self) -> Iterator[str]:
        for case, pull in self._ended:
            if not pull.merged:
                yield from self._rejected(self.cases.get(case.id), pull)
        for case in self.cases.live():
            record = self.record_of(case)
            if case.state == "rejected" and record.closed and record.branch in self.open:
                yield from self._reopened(case, self.open[record.branch])

    def _approved(self, case: Case, pull: Pull, by: str | None) -> Case:
        why = f"merged in {pull.url}"
        with lock(self.project.state, "git"):
            case = follow_merge(self.project, self.cases.get(case.id), by, why)
            if case.state != "in_review" or self._is_redrafted(case):
                return case
            # Its reviewer changed it so much that the base shows no sign of the draft.
            self.repository.drop(case.branch)
            return mark_approved(self.project, case, by, why)

    def _rejected(self, case: Case, pull: Pull) -> Iterator[str]:
        if is_undecided(case) and not self._is_redrafted(case):
            closer, why = self.forge.closer(pull.number), f"closed in {pull.url}"
            if closer and (comment := self.forge.last_comment(pull.number, closer)):
                why += f": {' '.join(scrub_text(comment).split())[:MAX_REASON]}"
            by = closer.login if closer else self.settings.kind
            reject(self.project, case.id, by=by, why=why)
            yield f"{case.id}: rejected, as {by} closed {pull.url}"
        self.record_of(case).save(self.project, number=None, agreed=None, closed=pull.number)

    def _reopened(self, case: Case, pull: Pull) -> Iterator[str]:
        branch, draft = pull.head.ref, CaseFiles(self.project, case.id).draft()
        if draft and (tip := self.remote.tip(branch)):
            with lock(self.project.state, "git"):
                self.repository.point(branch, tip)
                self.cases.move(
                    case,
                    "in_review",
                    f"reopened in {pull.url}",
                    branch=branch,
                    versions=draft.versions,
                    turned_down=forgiven(self.project, case),
                )
            self.record_of(case).save(self.project, number=pull.number, agreed=tip, closed=None)
            yield f"{case.id}: back in review, as {pull.url} was reopened"

    def _is_redrafted(self, case: Case) -> bool:
        record = self.record_of(case)
        return self.repository.tip(record.branch) not in (None, record.agreed)

    def _has_arrived(self, pull: Pull) -> bool:
        return self.repository.contains(self.repository.base, pull.merge_commit_sha)

    @cached_property
    def _ended(self) -> list[tuple[Case, Pull]]:
        return [(case, pull) for case in self.cases.all() if (pull := self._end_of(case))]

    def _end_of(self, case: Case) -> Pull | None:
        record = self.record_of(case)
        number = record.number or (record.closed if case.state != "resolved" else None)
        if not number or any(pull.number == number for pull in self.open.values()):
            return None
        try:
            pull = self.forge.get(number)
        except ForgeError as error:
            if error.status != 404:
                raise
            record.save(self.project, number=None, closed=None)  # Deleting one decides nothing.
            return None
        if pull.merged and pull.base.ref != self.repository.base:
            record.save(self.project, number=None, closed=None)  # The base still needs the change.
            return None
        return pull if pull.merged or (pull.state == "closed" and record.number) else None
