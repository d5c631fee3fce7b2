"""A person, or their coding assistant, in the model's place: the same question, the same gate."""

from functools import cache
from pathlib import Path

from webmend.project.policy import Policy
from webmend.repair.mend import handover, judge
from webmend.repair.mending import Evidence, Mending
from webmend.repair.proposers.answer import read_candidate
from webmend.repair.proposers.interface import Brief, Proposer
from webmend.repair.proposers.model import packet
from webmend.repair.proposers.registry import before_the_model


def packet_for(evidence: Evidence, policy: Policy) -> str:
    return packet(_brief(evidence, policy), policy.model)


def judge_file(evidence: Evidence, policy: Policy, path: Path) -> Mending:
    answer = read_candidate(path, evidence.current, cache(lambda: _brief(evidence, policy)))
    return judge(evidence, answer, _earlier(evidence, policy))


def _brief(evidence: Evidence, policy: Policy) -> Brief:
    everything = policy.model.targets == "all"
    return handover(evidence, _earlier(evidence, policy), second_opinion=everything)


def _earlier(evidence: Evidence, policy: Policy) -> list[Proposer]:
    return before_the_model(policy.proposers) if evidence.known_good else []
