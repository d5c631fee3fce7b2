"""The built-in proposer needs no model: it asks the learner."""

from webmend.learn.repair import relocate
from webmend.learn.tasks import Proposal, RepairTask


class BuiltinProposer:
    name = "builtin"

    def propose(self, task: RepairTask) -> Proposal:
        return relocate(task)
