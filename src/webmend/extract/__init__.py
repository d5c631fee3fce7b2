"""This package applies selectors to a page, and gives checked records of typed values."""

from webmend.extract.extractor import Extractor
from webmend.extract.results import Extraction, Problem, Record

__all__ = ["Extraction", "Extractor", "Problem", "Record"]
