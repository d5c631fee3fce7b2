"""Open, update and close the cases' pull requests, so that each tells the truth."""

from collections.abc import Iterator

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.project import Family
from webmend.review.changes import branch_of
from webmend.review.drafts import CaseFiles
from webmend.review.following import committed, outcome_of
from webmend.review.forges import Pull
from webmend.review.markdown import code, prose
from webmend.review.pulls.branches import push_branch, take_edits
from webmend.review.pulls.heads import PullHead
from webmend.review.pulls.held import rollout_branch
from webmend.review.pulls.record import digest
from webmend.review.pulls.rounds import RoundPart, is_undecided
from webmend.review.pulls.sharing import reason_for
from webmend.review.pulls.text import describe
from webmend.review.repository import ConflictError
from webmend.secrets import scrub_text


class Publishing(RoundPart):
    def steps(self) -> Iterator[Iterator[str]]:
        """Yield the steps one by one, so that the failure of one stops no other."""
        for case in self.cases.all():
            yield self._withdraw(case)
            yield self._report_outcome(case)
        for case in self.cases.all():
            if case.state == "in_review" and self.repository.tip(case.branch):
                yield self._publish(case)
        for pull in list(self.open.values()):
            if pull.base.ref == self.repository.base:
                yield self._replay(pull)

    def _withdraw(self, case: Case) -> Iterator[str]:
        record = self.record_of(case)
        pull = self.open.get(record.branch)
        if pull and pull.number == record.number and not is_undecided(case):
            state = case.state.replace("needs_person", "left to a person")
            self.close(pull, f"The case is {state} in webmend: {prose(scrub_text(case.reason))}")
            record = record.save(self.project, number=None, agreed=None, closed=pull.number)
            self.cases.log(case, "pull_closed", pull.url)
            yield f"{case.id}: closed {pull.url}, as the case is {state}"
        # A rejected case keeps its branch, without which its pull request could not be reopened.
        if record.pushed and not (record.number or is_undecided(case) or case.state == "rejected"):
            self.delete_branch(record.branch)
            record.save(self.project, pushed=None)

    def _report_outcome(self, case: Case) -> Iterator[str]:
        """Comment on a merged pull request once its canary is promoted or rolled back."""
        record, family = self.record_of(case), Family(self.project, case.site, case.family)
        for index, pull in enumerate(record.merged):
            if not pull.versions or pull.told == "rolled_back":
                continue
            if (outcome := outcome_of(pull.versions, committed(family))) in (None, pull.told):
                continue
            what = f"v{max(pull.versions.values())} was {str(outcome).replace('_', ' ')}"
            why = scrub_text(reason_for(Ledger(self.project.state), str(family), str(outcome)))
            waiting = self.open.get(rollout_branch(str(family)))
            self.forge.comment(
                pull.number,
                (f"{what}: {prose(why)}." if why else f"{what}.")
                + (f" Merge #{waiting.number} for every machine to follow." if waiting else ""),
            )
            merged = list(record.merged)
            merged[index] = pull.model_copy(update={"told": outcome})
            record = record.save(self.project, merged=merged)
            yield f"{case.id}: told pull request {pull.number} that {what}"

    def _publish(self, case: Case) -> Iterator[str]:
        branch = str(case.branch)
        pull = self.open.get(branch)
        if not pull and self.record_of(case).number:  # It has ended, but that is not yet handled.
            return
        others = sum(name.startswith("webmend/") and name.count("/") == 1 for name in self.open)
        if not pull and others >= self.settings.max_open:
            yield f"{case.id}: waits, as no more than {self.settings.max_open} may be open"
            return
        yield from take_edits(self.remote, case, self.record_of(case))
        try:
            yield from push_branch(self.remote, case, self.record_of(case))
        except ConflictError as error:
            with lock(self.project.state, "git"):
                if self.cases.get(case.id).state == "in_review":
                    self.cases.move(case, "open", error.problem, tried="")
            yield f"{case.id}: it conflicts with the base; `webmend repair` makes a fresh change"
            return
        if not pull:
            if not (commit := self.remote.tip(branch)):
                return
            head = PullHead.replayed(self.repository, self.remote.base_tip(), commit)
            title, body = self._text(branch, head) or (case.id, code(case.id))
            pull = self.open[branch] = self.forge.open(branch, self.repository.base, title, body)
            self.record_of(case).save(self.project, number=pull.number, closed=None)
            self.cases.log(case, "pull_opened", pull.url)
            yield f"{case.id}: opened {pull.url}"
            self._show(pull, head, None)
        self.record_of(case).save(self.project, number=pull.number, closed=None)
        if case.pull_request != pull.url:
            self.cases.update(case, pull_request=pull.url)

    def _replay(self, pull: Pull) -> Iterator[str]:
        """Replay a pull request that has moved. Anyone's gets a status, as a rule may need one."""
        commit, base = self.remote.tip(pull.head.ref), self.remote.base_tip()
        if commit and self.record.judged.get(pull.number) != f"{commit} {base}":
            head = PullHead.replayed(self.repository, base, commit)
            if self._show(pull, head, self._text(pull.head.ref, head)):
                verdict = f"fails the gate: {head.failures[0]}" if head.failures else "passes"
                yield scrub_text(f"replayed {pull.url}, which {verdict}")

    def _show(self, pull: Pull, head: PullHead, text: tuple[str, str] | None) -> bool:
        """Give a pull request its status and any new text, and return whether they were news."""
        record = self.record
        shown = digest(head.commit, head.failures, self._text(pull.head.ref, head))
        if is_news := record.shown.get(pull.number) != shown:
            if text:
                self.forge.update(pull.number, *text)
            self.forge.set_status(head.commit, next(iter(head.failures), ""))
        numbers = {one.number for one in self.open.values()}
        judged = record.judged | {pull.number: f"{head.commit} {self.remote.base_tip()}"}
        record.save(
            self.project,
            judged={n: one for n, one in judged.items() if n in numbers},
            shown={
                n: one for n, one in (record.shown | {pull.number: shown}).items() if n in numbers
            },
        )
        return is_news

    def _text(self, branch: str, head: PullHead) -> tuple[str, str] | None:
        case = next((case for case in self.cases.all() if branch_of(case) == branch), None)
        draft = case and CaseFiles(self.project, case.id).draft()
        return describe(self.repository, case, draft, head) if case and draft else None
