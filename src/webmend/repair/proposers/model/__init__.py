"""The model's lane: a compact packet goes out, and selectors come back for the gate."""

from webmend.repair.proposers.model.prompt import packet
from webmend.repair.proposers.model.proposer import ModelProposer

__all__ = ["ModelProposer", "packet"]
