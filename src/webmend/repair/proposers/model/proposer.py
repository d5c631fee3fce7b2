"""A language model as a proposer."""

from webmend.repair.llm import Client, NoAnswerError
from webmend.repair.proposers.answer import Answer, to_proposal
from webmend.repair.proposers.interface import Brief, Proposal
from webmend.repair.proposers.model.prompt import SYSTEM, Prompt


class ModelProposer:
    name = "model"

    def __init__(self, client: Client) -> None:
        self.client = client
        self.second_opinion = client.policy.targets == "all"

    def propose(self, brief: Brief) -> Proposal:
        prompt = Prompt(brief, self.client.policy.page_characters)
        try:
            answer = self.client.ask(SYSTEM, prompt.parts(), Answer)
        except NoAnswerError as error:
            return Proposal(notes=dict.fromkeys(brief.targets, str(error)))
        asked = [choice for choice in answer.answers if choice.target in brief.targets]
        return to_proposal(Answer(answers=asked), prompt.shortlists)
