"""A proposer for sites whose markup names each field, as in `<b data-field="price">`.

A policy names it as `proposers: [plugins.named_nodes.NamedNodeProposer, builtin]`.
"""

from webmend.learn.tasks import Proposal, RepairTask
from webmend.project.selectors import Selector


class NamedNodeProposer:
    name = "named nodes"  # The report credits its selectors to this name.

    def propose(self, task: RepairTask) -> Proposal:
        proposal = Proposal()
        for target in task.targets:
            if any(page.root.xpath("//*[@data-field=$n]", n=target) for page in task.changed):
                # With `.//`, the selector works within a listing's row as well as on a page.
                proposal.selectors[target] = Selector(xpath=f".//*[@data-field='{target}']")
                proposal.notes[target] = "The markup names this field."
            else:
                proposal.notes[target] = "No element names this field."
        return proposal
