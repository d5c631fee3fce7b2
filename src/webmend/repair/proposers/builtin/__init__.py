"""The proposer that needs no model, and the same search put to other uses."""

from webmend.repair.proposers.builtin.learning import learn
from webmend.repair.proposers.builtin.proposer import BuiltinProposer, shortlist

__all__ = ["BuiltinProposer", "learn", "shortlist"]
