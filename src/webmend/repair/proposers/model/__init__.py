"""The model proposer sends a compact prompt to a language model, and gets selectors back."""

from webmend.learn.tasks import Proposal, RepairTask
from webmend.repair.llm import Client, NoAnswerError
from webmend.repair.proposers.answer import SelectorAnswer, to_proposal
from webmend.repair.proposers.model.prompt import SYSTEM, Prompt, packet

__all__ = ["ModelProposer", "packet"]


class ModelProposer:
    name = "model"

    def __init__(self, client: Client) -> None:
        self.client = client
        self.second_opinion = client.policy.targets == "all"

    def propose(self, task: RepairTask) -> Proposal:
        prompt = Prompt(task, self.client.policy.page_characters)
        try:
            answer = self.client.ask(SYSTEM, prompt.parts(), SelectorAnswer)
        except NoAnswerError as error:
            return Proposal(notes=dict.fromkeys(task.targets, str(error)))
        asked = [choice for choice in answer.answers if choice.target in task.targets]
        return to_proposal(SelectorAnswer(answers=asked), prompt.shortlists)
