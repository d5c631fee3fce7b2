"""Selectors to typed values, each with its node, and the checks on one record."""

from webmend.extract.extractor import Extractor
from webmend.extract.page import Page
from webmend.extract.results import Extraction, Node, Problem, Record, Value

__all__ = ["Extraction", "Extractor", "Node", "Page", "Problem", "Record", "Value"]
