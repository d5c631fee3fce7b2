"""A person, or their coding assistant, in the model's place: the same question, the same gate."""

from functools import cache
from pathlib import Path

from webmend.learn.tasks import RepairTask
from webmend.project.policy import Policy
from webmend.repair.mend import handover, judge
from webmend.repair.proposers.answer import read_candidate
from webmend.repair.proposers.interface import Proposer
from webmend.repair.proposers.model import packet
from webmend.repair.proposers.registry import before_the_model
from webmend.repair.results import RepairEvidence, RepairResult


def packet_for(evidence: RepairEvidence, policy: Policy) -> str:
    return packet(_task(evidence, policy), policy.model)


def judge_file(evidence: RepairEvidence, policy: Policy, path: Path) -> RepairResult:
    answer = read_candidate(path, evidence.current, cache(lambda: _task(evidence, policy)))
    return judge(evidence, answer, _earlier(evidence, policy))


def _task(evidence: RepairEvidence, policy: Policy) -> RepairTask:
    everything = policy.model.targets == "all"
    return handover(evidence, _earlier(evidence, policy), second_opinion=everything)


def _earlier(evidence: RepairEvidence, policy: Policy) -> list[Proposer]:
    return before_the_model(policy.proposers) if evidence.known_good else []
