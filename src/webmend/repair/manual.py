"""This module gives the model's question to a person or their assistant, and judges the answer."""

from functools import cache
from itertools import takewhile

from webmend.learn.tasks import RepairTask
from webmend.project.policy import PROPOSERS, Policy
from webmend.repair.mend import handover, judge
from webmend.repair.proposers.answer import read_candidate
from webmend.repair.proposers.interface import Proposer
from webmend.repair.proposers.model import packet
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.repair.submission import Submission


def packet_for(evidence: RepairEvidence, policy: Policy) -> str:
    return packet(_task(evidence, policy), policy.model)


def judge_file(evidence: RepairEvidence, policy: Policy, candidate: Submission) -> RepairResult:
    answer = read_candidate(
        candidate.path, evidence.current, cache(lambda: _task(evidence, policy))
    )
    return judge(evidence, answer, _before_the_model(evidence, policy), candidate.author)


def _task(evidence: RepairEvidence, policy: Policy) -> RepairTask:
    everything = policy.model.targets == "all"
    return handover(evidence, _before_the_model(evidence, policy), second_opinion=everything)


def _before_the_model(evidence: RepairEvidence, policy: Policy) -> list[Proposer]:
    names = takewhile(lambda name: PROPOSERS.get(name) != "model", policy.proposers)
    return build_proposers(list(names)) if evidence.known_good else []
