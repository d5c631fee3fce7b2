"""Findings are the facts of a report as data: what changed, each check, and what was tried."""

from typing import Self

from webmend.extract.results import CALLBACK
from webmend.project.base import Model, Stored
from webmend.project.selectors import Selector, Selectors
from webmend.repair.diagnosis.search import FamilyDiagnosis, SiteDiagnosis
from webmend.repair.results import Check, RepairResult
from webmend.repair.spiders.mend import CallbackRepair
from webmend.repair.strategy.gate import StrategyTrial
from webmend.secrets import scrub_text, scrub_url


class RefusedAnswer(Model):
    target: str
    selector: Selector
    reason: str


class TrialAttempt(Model):
    url: str
    engine: str
    outcome: str
    status: int | None
    seconds: float
    reason: str


class TriedStrategy(Model):
    proposer: str
    idea: str
    settings: str  # as JSON, without the defaults
    fault: str  # It is empty if the trial passed.
    attempts: list[TrialAttempt]

    @classmethod
    def of(cls, trial: StrategyTrial) -> Self:
        idea, facts = trial.hypothesis, ("engine", "outcome", "status", "seconds", "reason")
        attempts = [
            TrialAttempt(url=scrub_url(url), **{name: getattr(one, name) for name in facts})
            for url, fetched in trial.fetched.items()
            for one in fetched.attempts
        ]
        return cls(
            proposer=idea.proposer,
            idea=scrub_text(idea.idea),
            settings=idea.strategy.model_dump_json(by_alias=True, exclude_defaults=True),
            fault=scrub_text(trial.fault),
            attempts=attempts,
        )


class FamilyFindings(Model):
    notes: dict[str, str] = {}  # what moved, by target
    proposers: dict[str, str] = {}  # by target
    unrepaired: dict[str, str] = {}  # the reason, by target
    checks: list[Check] = []
    warnings: list[str] = []
    refused: list[RefusedAnswer] = []
    trials: list[TriedStrategy] = []
    ruled_out: list[str] = []
    version: Selectors | None = None  # what a Python callback's new literals amount to

    @classmethod
    def of(cls, result: RepairResult) -> Self:
        return cls(
            notes={target: fix.note for target, fix in result.fixes.items()},
            proposers={target: fix.proposer for target, fix in result.fixes.items()},
            unrepaired=result.unrepaired,
            checks=result.verdict.checks,
            warnings=result.verdict.warnings,
            refused=[RefusedAnswer(**vars(refusal)) for refusal in result.refusals],
        )

    @classmethod
    def of_callback(cls, repair: CallbackRepair) -> Self:
        """Take the first broken part of the callback, which is the one that a candidate answers."""
        part = next((part for part in repair.parts if part.proposed), None)
        if not (part and part.proposed):
            return cls()
        own, judged = cls.of(part.proposed), cls.of(part.judged or part.proposed)
        # The replay says what becomes of the known-good pages, which code may well give up.
        checks = [
            check for check in judged.checks if check.name != "regression" or not check.passed
        ]
        checks += [Check(one.target, one.kind, False, one.detail) for one in repair.findings]
        if repair.complete:
            checks.append(Check(CALLBACK, "replay", True, "its output has the known shape"))
        is_dropped = repair.patched and repair.patched.differing()
        dropped = ["the old design is dropped, and its fixtures are retired"] if is_dropped else []
        update = {"checks": checks, "unrepaired": part.unrepaired, "version": part.answer.selectors}
        return own.model_copy(update=update | {"warnings": [*dropped, *judged.warnings]})

    @classmethod
    def of_trials(cls, finding: FamilyDiagnosis) -> Self:
        result = finding.result
        repair = result.winner.read.repair_result if result.winner else None
        tried = {
            "trials": list(map(TriedStrategy.of, result.trials)),
            "ruled_out": list(map(scrub_text, result.ruled_out)),
        }
        return (cls.of(repair) if repair else cls()).model_copy(update=tried)


class Findings(Stored):
    families: dict[str, FamilyFindings] = {}

    @classmethod
    def of(cls, diagnosis: SiteDiagnosis) -> Self:
        found = {f.evidence.family.name: FamilyFindings.of_trials(f) for f in diagnosis.findings}
        return cls(families=found)
