"""A dataset's change opens only when its sites are decided, so it names no missing family."""

from contextlib import suppress

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Family, Project, yamlfile
from webmend.project.datasets import Dataset
from webmend.review.changes import offer, record_no_change
from webmend.review.drafts import Draft, NoChange
from webmend.review.markdown import code, document, table
from webmend.review.repository import Repository

DATASETS = "datasets"  # A dataset belongs to no site, so its case has this in place of one.


def open_dataset(project: Project, name: str, sources: list[str]) -> Case:
    """Open a dataset's case, or give its live one these sources in place of the earlier ones."""
    cases, reason = Cases(project.state), f"joins {', '.join(sources)}"
    case = cases.open("dataset", DATASETS, name, reason, sources=sources)
    return _advance(project, cases.move(case, "open", reason, sources=sources))


def offer_datasets(project: Project) -> list[str]:
    """Open the change of each dataset that no longer waits for a site, and return notes."""
    cases = []
    with suppress(UsageError, OSError):  # The state may be damaged or read-only.
        for case in Cases(project.state).live():
            if case.kind == "dataset" and case.state == "open":
                cases.append(_advance(project, case))
    return [
        f"{c.id} is now {c.state.replace('_', ' ')}: {c.reason}" for c in cases if c.state != "open"
    ]


def _advance(project: Project, case: Case) -> Case:
    cases, repository = Cases(project.state), Repository(project)
    with lock(project.state, f"case-{case.id}"):
        if (case := cases.get(case.id)).state != "open":
            return case
        # The cases are read before git, so that a site which is approved meanwhile is in one.
        in_review = {f"{c.site}/{c.family}": c.id for c in cases.live() if c.state == "in_review"}
        merged = [source for source in case.sources if _is_merged(repository, source)]
        others = [source for source in case.sources if source not in merged]
        if waiting := [in_review[source] for source in others if source in in_review]:
            reason = f"its change opens once you have approved or rejected {', '.join(waiting)}"
            return cases.update(case, reason=reason)
        if not merged:
            nothing = NoChange("none of its sites was approved", state="resolved")
            return record_no_change(project, case, nothing)
        return offer(project, case, _draft(case.family, merged, others))


def _is_merged(repository: Repository, source: str) -> bool:
    family = Family(repository.project, *source.split("/"))
    return bool(repository.read(repository.base, family.project.relative(family.schema_path)))


def _draft(name: str, sources: list[str], left_out: list[str]) -> Draft:
    rows = ([str(number), code(source)] for number, source in enumerate(sources, 1))
    report = document(
        f"{code(f'webmend export {name}')} joins these sources by their key. The first one wins, "
        "and later ones fill its blanks and add the records that it lacks.",
        table(["Priority", "Source"], rows),
        f"Left out, as not approved: {', '.join(map(code, left_out))}." if left_out else "",
    )
    files = {f"datasets/{name}.yaml": yamlfile.dump(Dataset(sources=sources))}
    return Draft(title=f"Add the dataset {name}", report=report, files=files)
