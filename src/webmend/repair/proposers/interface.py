"""This module defines the interface that every proposer implements."""

from typing import Protocol, runtime_checkable

from webmend.learn.tasks import Proposal, RepairTask


class UnavailableError(Exception):
    """The proposer cannot answer now (an outage, a spent budget), so the case stays open."""


@runtime_checkable
class Proposer(Protocol):
    """A proposer suggests selectors. This interface is provisional, and may change.

    One that sets `second_opinion` is also asked about what an earlier one has repaired.
    """

    name: str

    def propose(self, task: RepairTask) -> Proposal: ...
