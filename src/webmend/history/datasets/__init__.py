"""This package derives from the ledger the records that are current now or were at some moment."""

from webmend.history.datasets.table import Table, changes, needed_by_datasets

__all__ = ["Table", "changes", "needed_by_datasets"]
