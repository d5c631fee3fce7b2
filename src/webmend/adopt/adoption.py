"""`webmend adopt` drafts a change that manages the fields that a spider's callbacks yielded."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from webmend.adopt.explaining import AdoptedOutput, Explainer, Explanation
from webmend.adopt.names import managed_family, safe_name
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.project import Family, Project, yamlfile
from webmend.project.base import suggest
from webmend.project.rollout import Rollout
from webmend.project.schema import Field
from webmend.repair.health import judge
from webmend.repair.known_good import SAMPLE, fixture_of
from webmend.repair.spiders.values import values_of
from webmend.repair.watched.output import CallbackOutput, watched_families
from webmend.review.changes import offer
from webmend.review.drafts import Draft
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.repository import Repository

MIN_CONSTANT_ITEMS = 4  # A text in this many items, and in all of them, counts as hard-coded.
USAGE = """\
def {callback}(self, response):
    for record in webmend.managed(response):
        yield record | {{"url": response.url}}  # and the other fields of your own"""


@dataclass(frozen=True)
class AdoptedCallback:
    name: str
    family: str  # SPIDER/FAMILY: where its managed fields are
    managed: list[str]
    unexplained: dict[str, str] = field(default_factory=dict)  # the reason, by field
    case: Case | None = None  # None if there is nothing to manage, or it is managed already


@dataclass(frozen=True)
class Adoption:
    callbacks: list[AdoptedCallback]
    made_repository: bool = False


def adopt(project: Project, spider: str, only: Collection[str] = ()) -> Adoption:
    """Take over the fields in `only`, or by default all those that a selector explains."""
    run = _last_healthy_run(project, safe_name(spider))
    outputs = [AdoptedOutput(family, run.run) for family in watched_families(project, run)]
    if not (outputs := [output for output in outputs if output.schema.fields]):
        raise UsageError(f"{spider} yielded no item in run {run.run}", "crawl it until it does")
    known = {name for output in outputs for name in output.schema.fields}
    for name in set(only) - known:
        raise UsageError(f"{spider} yields no field '{name}'", suggest(name, known))
    found = [_adopt(output, only or known) for output in outputs]
    made_repository = any(draft for _, draft in found) and Repository.ensure(project)
    callbacks = [_offered(project, one, draft) if draft else one for one, draft in found]
    return Adoption(callbacks, made_repository)


def _offered(project: Project, callback: AdoptedCallback, draft: Draft) -> AdoptedCallback:
    site, _, family = callback.family.partition("/")
    case = Cases(project.state).open("selectors", site, family, f"adopts {callback.name}")
    return replace(callback, case=offer(project, case, draft))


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
            break  # Selectors inferred from an earlier run would no longer fit the site.
    fix = f"fix what `webmend status` reports, and run `scrapy crawl {site}` again"
    raise UsageError(f"the last crawl of {site} was not healthy", fix)


def _adopt(output: CallbackOutput, wanted: Collection[str]) -> tuple[AdoptedCallback, Draft | None]:
    callback = output.family
    project, name = callback.project, callback.name
    family = Family(project, callback.site, managed_family(name))
    if family.selectors.versions():
        return AdoptedCallback(name, str(family), list(family.schema().fields)), None
    constant = _constant(output)
    inferred = _keyed(Explainer(output).explain(set(wanted) - constant.keys()), output)
    unexplained = inferred.unexplained | constant | _added_later(output)
    adopted = AdoptedCallback(name, str(family), list(inferred.selectors), unexplained)
    if not adopted.managed:
        return adopted, None
    return adopted, _draft(family, inferred, _report(output, inferred, unexplained))


def _constant(output: CallbackOutput) -> dict[str, str]:
    """Find the fields that never vary. A page may show such a text, like its name, by chance."""
    records = [item["record"] for item in output.items]
    return {
        name: "it is the same in every item"
        for name, field in output.schema.fields.items()
        if not field.kind.has_few_values
        and len(records) >= MIN_CONSTANT_ITEMS
        and all(record[name] == records[0][name] for record in records)
    }


def _keyed(inferred: Explanation, output: CallbackOutput) -> Explanation:
    """Set the schema's key to a code that every item has and no two share."""
    schema, records = inferred.extractor.schema, [item["record"] for item in output.items]
    keys = [
        name
        for name, field in schema.fields.items()
        if name.lower().rpartition("_")[2] in ("sku", "id", "ean", "upc", "gtin", "isbn")
        and field.required is True
        and not field.many
        and len({record[name] for record in records}) == len(records)
    ]
    keyed = schema.model_copy(update={"key": keys[:1]})
    return replace(inferred, extractor=replace(inferred.extractor, schema=keyed))


def _added_later(output: CallbackOutput) -> dict[str, str]:
    scraped = (output.facts.scraped or {}).get(output.family.name, [])
    filled = {name.partition(".")[0] for name in output.schema.fields} | set(output.schema.fields)
    return {
        name: "the callback gave it no value; a pipeline or a middleware may set it"
        for name in scraped
        if name not in filled
    }


def _draft(family: Family, inferred: Explanation, report: str) -> Draft:
    track, extractor = family.selectors, inferred.extractor
    contents = {
        family.schema_path: extractor.schema,
        track.path(1): extractor.selectors,
        track.rollout_path: Rollout(stable=1),
    }
    files = {family.project.relative(path): yamlfile.dump(one) for path, one in contents.items()}
    for example in inferred.examples[:SAMPLE]:
        files |= family.fixture_files(fixture_of(example, "observed"))
    title = f"Adopt {family}: {', '.join(extractor.schema.fields)}"
    return Draft(title=title, report=report, files=files)


def _report(output: CallbackOutput, inferred: Explanation, unexplained: dict[str, str]) -> str:
    callback, layout = output.family.name, inferred.extractor.selectors.layouts[0]
    records = [record for example in inferred.examples for record in example.records]
    rows = [
        [
            code(name),
            _kind(output.schema.fields[name]),
            code(selector),
            code(values_of(records, name)[0], 60),
        ]
        for name, selector in inferred.selectors.items()
    ]
    pages = len(inferred.examples)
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
    )


def _kind(field: Field) -> str:
    need = "" if field.required is True else ", unless sold out" if field.required else ", optional"
    return f"{'list of ' if field.many else ''}{field.type}{need}"
