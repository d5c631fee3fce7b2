"""Sites and cases are partitions, so each has a page and a history of its own."""

import dagster as dg

from webmend.project import Project

SITES = dg.DynamicPartitionsDefinition(name="sites")
CASES = dg.DynamicPartitionsDefinition(name="cases")

ProjectResource = dg.ResourceParam[Project]


def register(
    instance: dg.DagsterInstance, partitions: dg.DynamicPartitionsDefinition, keys: list[str]
) -> None:
    """At once rather than after the tick, so that the same tick can use them."""
    name = str(partitions.name)
    if new := sorted(set(keys) - set(instance.get_dynamic_partitions(name))):
        instance.add_dynamic_partitions(name, new)
