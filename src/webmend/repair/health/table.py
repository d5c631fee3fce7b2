"""This module turns `schema.yaml` into a pandera schema, and checks a run's records with it."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
import pandera.pandas as pa

from webmend.project.schema import Field, Schema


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


def failures(schema: Schema, records: list[dict[str, Any]]) -> Iterator[tuple[str, int]]:
    """Yield each field that fails, with the index of a record in which it does."""
    table = pd.DataFrame(records, columns=list(schema.fields), dtype=object)
    try:
        table_schema(schema).validate(table, lazy=True)
    except pa.errors.SchemaErrors as errors:
        for error in errors.schema_errors:
            passed = error.check_output
            yield from ((error.check.name, index) for index in passed.index[~passed])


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
