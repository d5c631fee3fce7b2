"""This module turns `schema.yaml` into a pandera schema, and checks a run's records with it."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd
import pandera.pandas as pa

from webmend.history.spool import batches
from webmend.project.schema import Field, Schema

ROWS = 4000  # No check looks beyond its own row, so a run is checked in tables of this size.


def table_schema(schema: Schema) -> pa.DataFrameSchema:
    """Build the schema for a table of plain records, with each check named after its field."""
    return pa.DataFrameSchema(
        {
            name: pa.Column(checks=pa.Check(_well_formed(field), name=name), nullable=True)
            for name, field in schema.fields.items()
        },
        checks=[
            pa.Check(_present(name, field), name=name, ignore_na=False)
            for name, field in schema.fields.items()
            if field.required
        ],
    )


def failures(schema: Schema, records: Iterable[dict[str, Any]]) -> Iterator[tuple[str, int]]:
    """Yield each field that fails, with the index of a record in which it does."""
    checks, names = table_schema(schema), list(schema.fields)
    failed = {(is_missing, name): array("q") for is_missing in (False, True) for name in names}
    for number, batch in enumerate(batches(records, ROWS)):
        try:
            checks.validate(pd.DataFrame(batch, columns=names, dtype=object), lazy=True)
        except pa.errors.SchemaErrors as errors:
            for error in errors.schema_errors:
                passed, is_missing = error.check_output, not isinstance(error.schema, pa.Column)
                failed[is_missing, error.check.name].extend(passed.index[~passed] + number * ROWS)
    yield from ((name, index) for (_, name), indexes in failed.items() for index in indexes)


def _well_formed(field: Field) -> Callable[["pd.Series[Any]"], "pd.Series[bool]"]:
    def check(column: "pd.Series[Any]") -> "pd.Series[bool]":
        fits = column.explode().astype(str).str.fullmatch(field.kind.pattern)
        return fits.groupby(level=0).all()

    return check


def _present(name: str, field: Field) -> Callable[[pd.DataFrame], "pd.Series[bool]"]:
    def check(table: pd.DataFrame) -> "pd.Series[bool]":
        missing = table[table[name].isna()].to_dict("index")
        faults = [i for i, row in missing.items() if field.required_in(row)]  # type: ignore[arg-type]
        return pd.Series(~table.index.isin(faults), table.index)

    return check
