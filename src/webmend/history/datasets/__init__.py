"""The records that hold now, or held at some moment. All is derived from the ledger."""

from webmend.history.datasets.entries import Entry
from webmend.history.datasets.table import Table, changes, needed_by_datasets

__all__ = ["Entry", "Table", "changes", "needed_by_datasets"]
