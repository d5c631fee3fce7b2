"""An adoption as a change: its files, and the report that a reviewer reads."""

from webmend.history.tables import now
from webmend.project import Family, yamlfile
from webmend.project.fixtures import Fixture, Recorded
from webmend.project.rollout import Rollout
from webmend.project.schema import Field
from webmend.repair.known_good import SAMPLE
from webmend.repair.proposers.interface import Example
from webmend.repair.watched.standin import StandIn
from webmend.review.drafts import Draft
from webmend.review.markdown import block, code, document, prose, table

USAGE = """\
def {callback}(self, response):
    for record in webmend.managed(response):
        yield record | {{"url": response.url}}  # and the other fields of your own"""


def draft_for(
    family: Family, callback: str, learnt: StandIn, unexplained: dict[str, str], flags: set[str]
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


def _report(callback: str, learnt: StandIn, unexplained: dict[str, str], flags: set[str]) -> str:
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
            "Python, so compare it with `in_stock` or `out_of_stock`."
            for name, field in learnt.extractor.schema.fields.items()
            if name in flags and field.type == "availability"
        ),
    )


def _kind(field: Field) -> str:
    need = "" if field.required is True else ", unless sold out" if field.required else ", optional"
    return f"{'list of ' if field.many else ''}{field.type}{need}"
