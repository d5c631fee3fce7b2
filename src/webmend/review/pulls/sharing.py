"""Give the forge what was decided here: by a push if it takes one, or else by a pull request."""

from collections.abc import Iterator

from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.review.gitcommand import PushRefusedError
from webmend.review.merging import REPORT, ROLLOUT, unshared
from webmend.review.pulls.held import HeldChange, rollout_branch
from webmend.review.pulls.record import RolloutPull, digest
from webmend.review.pulls.rounds import RoundPart
from webmend.review.pulls.text import describe_held


class Sharing(RoundPart):
    def push_base(self) -> Iterator[str]:
        """Try each tip once. A protected branch refuses it, which is no fault."""
        repository, base = self.repository, self.repository.base
        ours = str(repository.tip(base))
        if ours == self.record.refused or not repository.contains(ours, self.remote.tip(base)):
            return
        if any(ROLLOUT.fullmatch(path) or REPORT.fullmatch(path) for path in unshared(repository)):
            try:
                self.remote.push(ours, base)
            except PushRefusedError:
                self.record.save(self.project, refused=ours)
            else:
                yield f"pushed {base}"

    def offer(self, held: HeldChange) -> Iterator[str]:
        """Keep a change's pull request up to date. One that a person has closed stays closed."""
        base, pull = self.remote.base_tip(), self.open.get(held.branch)
        known, files = self.record.rollouts.get(held.family), digest(sorted(held.files.items()))
        head = self.remote.tip(held.branch) if pull else None
        if known and known.files == files and not (head and self.repository.conflicts(base, head)):
            self._note(held.family, known.model_copy(update={"closed": not pull}))
            return
        reason = reason_for(Ledger(self.project.state), held.family, held.step)
        title, body = describe_held(self.repository, held, reason)
        self.remote.push(self.repository.commit(base, held.files, title), held.branch)
        if pull:
            self.forge.update(pull.number, title, body)
        else:
            pull = self.forge.open(held.branch, self.repository.base, title, body)
            self.open[held.branch] = pull
        self._note(held.family, RolloutPull(number=pull.number, url=pull.url, files=files))
        yield f"{held} holds only here until {pull.url} is merged"

    def finish(self, family: str) -> Iterator[str]:
        """Tidy up after a change that the forge's base now has, by whatever road."""
        branch = rollout_branch(family)
        if pull := self.open.get(branch):
            self.close(pull, "This is no longer needed: the base branch has all of it.")
            yield f"{family}: closed {pull.url}, as it is no longer needed"
        self.delete_branch(branch)
        others = {name: one for name, one in self.record.rollouts.items() if name != family}
        self.record.save(self.project, rollouts=others)

    def _note(self, family: str, pull: RolloutPull) -> None:
        self.record.save(self.project, rollouts=self.record.rollouts | {family: pull})


def reason_for(ledger: Ledger, family: str, step: str) -> str:
    """Return the reason of a family's latest step of some kind, if it was taken here."""
    where = "kind = ? AND site || '/' || family = ?"
    events = ledger.rows(Event, where, "case_approved" if step == "approved" else step, family)
    return events[-1].reason if events else ""
