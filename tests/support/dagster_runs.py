"""A Dagster run as its launcher starts it. Runs cannot share a process, so this goes in a pool."""

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableRepository


def run_job(root, instance_ref, job, site, assets=None):
    folder = root / "pipelines"
    code = ReconstructableRepository.for_file(str(folder / "definitions.py"), "defs", str(folder))
    with (
        dg.DagsterInstance.from_ref(instance_ref) as instance,
        dg.execute_job(
            code.get_reconstructable_job(job),
            instance,
            tags={"dagster/partition": site},
            asset_selection=assets and list(map(dg.AssetKey, assets)),
        ) as result,
    ):
        assert result.success, f"{job} failed for {site}"
