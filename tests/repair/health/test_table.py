from webmend.project.schema import Schema
from webmend.repair.health import table

SCHEMA = Schema.model_validate({"fields": {"sku": {"type": "text"}, "price": {"type": "price"}}})


def test_pandera_finds_the_same_faults_in_batches_as_in_one_table(monkeypatch):
    records = [{"sku": str(n), "price": "1.50"} for n in range(7)]
    records[0]["sku"], records[3]["price"], records[6]["price"] = None, None, "free"
    whole = list(table.failures(SCHEMA, records))
    monkeypatch.setattr(table, "ROWS", 2)
    assert list(table.failures(SCHEMA, iter(records))) == whole
    assert whole == [("price", 6), ("sku", 0), ("price", 3)]
