"""`webmend adopt`: from what a spider's callbacks yielded, a change that manages their fields."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from webmend.adopt.names import managed_family, safe_name
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Run, now
from webmend.learn.tasks import Example
from webmend.project import Family, Project, yamlfile
from webmend.project.base import suggest
from webmend.project.fixtures import Fixture, Recorded
from webmend.project.rollout import Rollout
from webmend.project.schema import Field
from webmend.repair.health import judge
from webmend.repair.known_good import SAMPLE
from webmend.repair.watched.inferred import InferredSelectors, infer_selectors
from webmend.repair.watched.output import CallbackOutput, watched_families
from webmend.review.changes import offer
from webmend.review.drafts import Draft
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.repository import Repository

LEAST_CONSTANT = 4  # items that share a text, before it counts as written into the spider


@dataclass(frozen=True)
class AdoptedCallback:
    name: str
    family: str  # SPIDER/FAMILY: where its managed fields are
    managed: list[str]
    unexplained: dict[str, str] = field(default_factory=dict)  # why, by field
    case: Case | None = None  # None if there is nothing to manage, or it is managed already


@dataclass(frozen=True)
class Adoption:
    callbacks: list[AdoptedCallback]
    made_repository: bool = False


def adopt(project: Project, spider: str, only: Collection[str] = ()) -> Adoption:
    """`only` names the fields to take over; by default all that a selector explains."""
    run = _last_healthy_run(project, safe_name(spider))
    outputs = [CallbackOutput(family, run.run) for family in watched_families(project, run)]
    if not (outputs := [output for output in outputs if output.schema.fields]):
        raise UsageError(f"{spider} yielded no item in run {run.run}", "crawl it until it does")
    known = {name for output in outputs for name in output.schema.fields}
    for name in set(only) - known:
        raise UsageError(f"{spider} yields no field '{name}'", suggest(name, known))
    made_repository = Repository.ensure(project)
    return Adoption([_adopt(output, only or known) for output in outputs], made_repository)


def _last_healthy_run(project: Project, site: str) -> Run:
    runs = Ledger(project.state).rows(Run, "mode = 'crawl' AND state != 'running'")
    spiders = {run.site for run in runs} - set(project.site_names())
    if site not in spiders:
        first = f'set ADDONS = {{"webmend.Addon": 500}}, and run `scrapy crawl {site}`'
        fix = suggest(site, spiders) if spiders else first
        raise UsageError(f"no spider called '{site}' has been watched", fix)
    own = [run for run in runs if run.site == site]
    for run in sorted(own, key=lambda run: (run.state == "complete", run.started), reverse=True):
        if (health := judge(project, run)).healthy:
            return run
        if any(alarm["kind"] == "selectors" for alarm in health.alarms or ()):
            break  # what an earlier run could teach fits the site no longer
    fix = "mend what `webmend status` reports, and crawl again"
    raise UsageError(f"the last crawl of {site} was not healthy", fix)


def _adopt(output: CallbackOutput, wanted: Collection[str]) -> AdoptedCallback:
    callback = output.family
    project, name = callback.project, callback.name
    family = Family(project, callback.site, managed_family(name))
    if family.selectors.versions():
        return AdoptedCallback(name, str(family), list(family.schema().fields))
    constant = _constant(output)
    learnt = infer_selectors(output.schema, output.examples(), set(wanted) - constant.keys())
    learnt = _keyed(learnt, output)
    unexplained = learnt.unexplained | constant | _added_later(output)
    managed = list(learnt.extractor.schema.fields)
    if not managed:
        return AdoptedCallback(name, str(family), [], unexplained)
    case = Cases(project.state).open("selectors", family.site, family.name, f"adopts {name}")
    case = offer(project, case, draft_for(family, name, learnt, unexplained, _flags(output)))
    return AdoptedCallback(name, str(family), managed, unexplained, case)


def _constant(output: CallbackOutput) -> dict[str, str]:
    """A page may show such a text by chance, as it does the shop's name."""
    records = [item["record"] for item in output.items]
    return {
        name: "it is the same in every item"
        for name, field in output.schema.fields.items()
        if not field.kind.has_few_values
        and len(records) >= LEAST_CONSTANT
        and all(record[name] == records[0][name] for record in records)
    }


def _flags(output: CallbackOutput) -> set[str]:
    """The fields that the callback gave as True or False."""
    return {
        name
        for values in output.all_yielded
        for name, given in values.items()
        if any(isinstance(one, bool) for one in given)
    }


def _keyed(learnt: InferredSelectors, output: CallbackOutput) -> InferredSelectors:
    """A code that every item has, and no two share, tells records apart."""
    schema, records = learnt.extractor.schema, [item["record"] for item in output.items]
    keys = [
        name
        for name, field in schema.fields.items()
        if name.lower().rpartition("_")[2] in ("sku", "id", "ean", "upc", "gtin", "isbn")
        and field.required is True
        and not field.many
        and len({record[name] for record in records}) == len(records)
    ]
    keyed = schema.model_copy(update={"key": keys[:1]})
    return replace(learnt, extractor=replace(learnt.extractor, schema=keyed))


def _added_later(output: CallbackOutput) -> dict[str, str]:
    scraped = (output.facts.scraped or {}).get(output.family.name, [])
    filled = {name.partition(".")[0] for name in output.schema.fields} | set(output.schema.fields)
    return {
        name: "the callback gave it no value; a pipeline or a middleware may"
        for name in scraped
        if name not in filled
    }


USAGE = """\
def {callback}(self, response):
    for record in webmend.managed(response):
        yield record | {{"url": response.url}}  # and the other fields of your own"""


def draft_for(
    family: Family,
    callback: str,
    learnt: InferredSelectors,
    unexplained: dict[str, str],
    flags: set[str],
) -> Draft:
    track, extractor = family.selectors, learnt.extractor
    contents = {
        family.schema_path: extractor.schema,
        track.path(1): extractor.selectors,
        track.rollout_path: Rollout(stable=1),
    }
    files = {family.project.relative(path): yamlfile.dump(one) for path, one in contents.items()}
    for example in learnt.examples[:SAMPLE]:
        files |= family.fixture_files(_fixture(example))
    title = f"Adopt {family}: {', '.join(extractor.schema.fields)}"
    return Draft(title=title, report=_report(callback, learnt, unexplained, flags), files=files)


def _fixture(example: Example) -> Fixture:
    """Its values are the callback's, so the new selectors are no evidence for themselves."""
    page = example.page
    recorded = Recorded(
        url=page.url,
        fetched_at=page.fetched_at or now(),
        content_type=page.content_type,
        origin="observed",
        records=example.records,
    )
    return Fixture.new(recorded, page.body)


def _report(
    callback: str, learnt: InferredSelectors, unexplained: dict[str, str], flags: set[str]
) -> str:
    layout = learnt.extractor.selectors.layouts[0]
    records = [record for example in learnt.examples for record in example.records]
    rows = [
        [
            code(name),
            _kind(field),
            code(layout.fields[name]),
            code(next(record[name] for record in records if record[name] is not None), 60),
        ]
        for name, field in learnt.extractor.schema.fields.items()
    ]
    pages = len(learnt.examples)
    return document(
        f"These selectors give what {code(callback)} yielded, on all {pages} kept pages.",
        "## Managed fields",
        f"One record for each match of {code(layout.rows)}." if layout.rows else "",
        table(["Field", "Type", "Selector", "Example"], rows),
        "Types and `required` are inferred. Check them in `schema.yaml`, and describe each field "
        "there: a repair reads the descriptions.",
        "## Not explained" if unexplained else "",
        "\n".join(f"- {code(name)}: {prose(why)}" for name, why in unexplained.items()),
        "## After approval",
        "The spider runs as before until its callback asks for the managed fields:",
        block(USAGE.format(callback=callback), "python"),
        *(
            f"**{code(name)} will be text, and no longer `True` or `False`.** Any text is true in "
            f"Python, so compare it with `{'` or `'.join(field.kind.choices[:2])}`."
            for name, field in learnt.extractor.schema.fields.items()
            if name in flags and field.kind.choices
        ),
    )


def _kind(field: Field) -> str:
    need = "" if field.required is True else ", unless sold out" if field.required else ", optional"
    return f"{'list of ' if field.many else ''}{field.type}{need}"
