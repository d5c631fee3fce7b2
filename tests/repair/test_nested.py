"""Nested fields and fields with clean-ups are noticed when they break, and repaired."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.support.models import Say
from tests.support.nested import NAMES, blog, clothes, page, variants
from tests.support.recipes import PAGE
from webmend.extract import Extractor
from webmend.learn.induction.layouts import learn_layout
from webmend.learn.structured import StructuredMatcher, in_documents
from webmend.learn.tasks import Example, Proposal
from webmend.page import Page
from webmend.page.embedded import documents_of
from webmend.project import yamlfile
from webmend.project.schema import Schema
from webmend.project.selectors import Selector, Selectors
from webmend.repair.drift import broken_targets
from webmend.repair.mend import judge, mend
from webmend.repair.proposers.registry import BuiltinProposer, build_proposers
from webmend.repair.results import RepairEvidence

SIZES = {"size": {"type": "text"}, "price": {"type": "price", "required": False}}
PRODUCT = Schema.model_validate(
    {
        "fields": {
            "name": {"type": "text"},
            "variants": {"type": "record", "many": True, "fields": SIZES},
        }
    }
)
PRODUCTS = [
    {"name": name, "variants": [{"size": v["size"], "price": v["price"]} for v in variants(n)]}
    for n, name in enumerate(NAMES)
]


@pytest.fixture
def from_recipe(tmp_path):
    def load(family):
        found = []
        for name, model in (("schema", Schema), ("v1", Selectors)):
            text = PAGE.read_text().partition(f"# selectors/{family}/{name}.yaml")[2]
            (tmp_path / name).write_text(text.partition("```")[0])
            found.append(yamlfile.load(tmp_path / name, model))
        return Extractor(*found, "en-GB")

    return load


def pages_of(site, kind="text/html; charset=utf-8"):
    return [
        Page(f"https://a.example{p}", body.encode(), kind) for p, body in site.items() if p != "/"
    ]


def read(extractor, pages):
    return [[record.plain() for record in extractor(one).records] for one in pages]


def evidence_of(current, old, new):
    known = list(map(Example, old, read(current, old)))
    assert not broken_targets(current, known, old)
    broken = broken_targets(current, known, new)
    return RepairEvidence(current, [*broken], known, new, reasons=broken)


def assert_repaired(current, old, new, targets):
    evidence = evidence_of(current, old, new)
    assert set(evidence.targets) >= set(targets)
    result = mend(evidence, [BuiltinProposer()])
    assert result.complete, result.unrepaired
    repaired = replace(current, selectors=result.candidate)
    assert read(repaired, new) == read(repaired, old) == read(current, old)


@pytest.mark.parametrize(
    "design",
    [
        {"price": "amount"},
        {"size": "label", "stock": "state"},
        {"rows": "<div class='options'>{}</div>", "row": "<div class='option'>{}</div>"},
        {"rows": "<ol id='pick'>{}</ol>", "size": "label", "price": "cost"},
    ],
)
def test_variants_are_repaired(from_recipe, design):
    old, new = pages_of(clothes()), pages_of(clothes(**design))
    assert_repaired(from_recipe("clothes/product"), old, new, ["variants"])


@pytest.mark.parametrize("design", [{"replies": "section"}, {"text": "content"}])
def test_comments_and_replies_are_repaired(from_recipe, design):
    assert_repaired(
        from_recipe("blog/post"), pages_of(blog()), pages_of(blog(**design)), ["comments"]
    )


def test_the_reason_for_no_repair_names_its_proposer_once(from_recipe):
    new = {path: re.sub(r"£[\d.]+", "", body) for path, body in clothes().items()}
    evidence = evidence_of(from_recipe("clothes/product"), pages_of(clothes()), pages_of(new))
    assert mend(evidence, [BuiltinProposer()]).unrepaired["variants"].count("proposer: ") == 1


def test_a_field_keeps_its_cleanups_through_a_repair(from_recipe):
    new = {
        path: body.replace("p class='tags'", "p class='topics'") for path, body in blog().items()
    }
    assert_repaired(from_recipe("blog/post"), pages_of(blog()), pages_of(new), ["tags"])


def api(items="items", variants="variants", price="price"):
    def product(one):
        sizes = [{"size": v["size"], price: v["price"]} for v in one["variants"]]
        return {"name": one["name"], variants: sizes}

    [found] = pages_of(
        {"/api": json.dumps({items: list(map(product, PRODUCTS))})}, "application/json"
    )
    is_old = (items, variants, price) == ("items", "variants", "price")
    return [replace(found, fetched_at=datetime(2026, 3, 1 if is_old else 2, tzinfo=UTC))]


@pytest.mark.parametrize(
    "design", [{"variants": "skus"}, {"price": "amount"}, {"items": "results"}]
)
def test_records_nested_in_the_rows_of_json_are_repaired(design):
    inner = {"rows": {"json": "variants"}, "fields": {n: {"json": n} for n in SIZES}}
    layout = {"rows": {"json": "items"}, "fields": {"name": {"json": "name"}, "variants": inner}}
    current = Extractor(PRODUCT, Selectors.model_validate({"layouts": [layout]}))
    assert read(current, api()) == [PRODUCTS]
    assert_repaired(current, api(), api(**design), [])


def test_a_nested_selector_that_reads_a_former_price_is_refused(from_recipe):
    current, was = from_recipe("clothes/product"), "<i class='was-price'>£99.00</i>"
    new = pages_of(clothes(row=f"<li>{was}{{}}</li>", price="amount"))
    evidence = evidence_of(current, pages_of(clothes()), new)
    [layout] = current.selectors.layouts
    own = layout.fields["variants"]

    def verdict_on(xpath):
        fields = own.fields | {"price": Selector(xpath=xpath)}
        fields = layout.fields | {"variants": own.model_copy(update={"fields": fields})}
        first = layout.model_copy(update={"fields": fields, "when": Selector(xpath="//i")})
        return judge(evidence, Selectors(layouts=[first, layout]))

    assert "price: " in verdict_on("i").unrepaired["variants"]
    assert verdict_on("span[@class='amount']").complete


@pytest.mark.parametrize(
    "written",
    [
        {"constant": "Linen Shirt"},
        {"xpath": "//h2", "map": {"Wool Jumper": "Hat"}},
        {"page": "url"},
    ],
)
def test_no_proposer_can_write_a_value(from_recipe, written):
    class Forger:
        name = "forger"

        def propose(self, task):
            return Proposal({"name": Selector.model_validate(written)})

    new = {path: body.replace("h1>", "h2>") for path, body in clothes().items()}
    evidence = evidence_of(from_recipe("clothes/product"), pages_of(clothes()), pages_of(new))
    result = mend(evidence, [Forger()])
    assert result.candidate is None
    assert "only a person" in result.unrepaired["name"]


@pytest.mark.parametrize(
    ("written", "is_taken"),
    [
        ("boolean(//none)", False),
        ({"json": "none == 'x'"}, False),
        ({"json": "!none"}, False),
        ("//p[@class='animals']", True),
        ({"json": "animals"}, True),
    ],
)
def test_no_proposer_can_write_a_boolean_by_a_test(written, is_taken):
    class Forger:
        name = "forger"

        def propose(self, task):
            return Proposal({"pets": Selector.model_validate(written)})

    def flats(key):
        if isinstance(written, dict):
            site = {f"/{n}": json.dumps({key: n % 2 == 1}) for n in range(6)}
            return pages_of(site, "application/json")
        said = "<h1>Flat {}</h1><p class='{}'>{}</p>"
        return pages_of(
            {f"/{n}": page(said.format(n, key, ["No", "Yes"][n % 2])) for n in range(6)}
        )

    layout = {
        "fields": {"pets": {"json": "pets"} if isinstance(written, dict) else {"css": ".pets"}}
    }
    schema = Schema.model_validate({"fields": {"pets": {"type": "boolean"}}})
    current = Extractor(schema, Selectors.model_validate({"layouts": [layout]}))
    result = mend(evidence_of(current, flats("pets"), flats("animals")), [Forger()])
    assert result.complete == is_taken


def test_a_model_is_asked_for_a_nested_field_as_for_a_listings(from_recipe, serve_model):
    model = serve_model(Say({"answers": [{"target": "size", "xpath": "span[@class='label']"}]}))
    current, new = from_recipe("clothes/product"), pages_of(clothes(size="label"))
    result = mend(evidence_of(current, pages_of(clothes()), new), build_proposers(["model"]))
    assert result.fixes["variants"].new.fields["size"] == Selector(
        xpath="span[@class='label']", strip="Size"
    )
    assert '<target name="size">' in model.prompts[0]


def test_variants_are_learnt_from_examples():
    pages = pages_of({p: body.replace("Size ", "") for p, body in clothes().items()})
    layout = learn_layout(PRODUCT, [Example(pages[0], PRODUCTS[:1])], "en-GB").layout
    assert read(Extractor(PRODUCT, Selectors(layouts=[layout])), pages) == [[p] for p in PRODUCTS]


@pytest.mark.parametrize("known", [[], PRODUCTS[:1]])
@pytest.mark.parametrize("is_a_listing", [False, True])
def test_variants_are_found_in_structured_data(known, is_a_listing):
    state = "<script type='application/json' id='state'>{}</script>"
    shown = {
        f"/{n}": page(state.format(json.dumps({"product": p}))) for n, p in enumerate(PRODUCTS)
    }
    pages = api() if is_a_listing else pages_of(shown)
    matcher = StructuredMatcher(PRODUCT, "en-GB", [Example(pages[0], known)])
    layout = matcher.layout(lambda one: in_documents(one, documents_of(one)))
    found = read(Extractor(PRODUCT, Selectors(layouts=[layout])), pages)
    assert [record for records in found for record in records] == PRODUCTS
