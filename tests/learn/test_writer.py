"""On seeded pages of any build, a written selector is one that a reviewer would accept."""

import re
from random import Random

import pytest

from tests.support.outfitter import STOCK, THEN, framed, reader_of
from webmend.learn.examples import learn
from webmend.learn.tasks import Example
from webmend.page.words import is_generated, lasting_part

FIELDS = {"sku": {"type": "text"}, "brand": {"type": "text"}, "price": {"type": "price"}}
TEXTS = {"sku": "{sku}", "brand": "{brand}", "price": "£{price}"}
LABELS = {"sku": "Code", "brand": "Maker's mark", "price": "Price"}
PRODUCTS = [product for product in STOCK if product.price][:4]


def template(random):
    """Each value has one lasting anchor, amid names that change with the build or the record."""

    def noise():
        return random.choice(
            ['class="css-{build}"', 'id="node-{number}0417"', 'class="mt-2 flex"', ""]
        )

    def part(name):
        tag, text = random.choice(["span", "div", "b"]), TEXTS[name]
        markup = random.choice(
            [
                f'<{tag} class="css-{{build}} item-{name}">{text}</{tag}>',
                f'<{tag} class="Item_{name}__{{build}}">{text}</{tag}>',
                f'<{tag} data-testid="{name}" {noise()}>{text}</{tag}>',
                f'<div id="{name}"><{tag} {noise()}>{text}</{tag}></div>',
                f"<dl><dt>{LABELS[name]}</dt><dd {noise()}>{text}</dd></dl>",
            ]
        )
        for _ in range(random.randrange(4)):
            markup = f"<div {noise()}>{markup}</div>"
        return markup + "{filler}"

    return "<h1>{name}</h1>{filler}" + "".join(map(part, random.sample(list(TEXTS), 3)))


def example(markup, product, random):
    filler = "<div><span>Loved by walkers</span><b>New</b></div>" * random.randrange(3)
    build = f"{random.randrange(10)}k{random.randrange(10, 99)}xq"
    page = framed("/p", product.name, product.fill(markup, build=build, filler=filler), THEN)
    return Example(page, [{name: product.record[name] for name in FIELDS}])


@pytest.mark.parametrize("seed", range(25))
def test_a_selector_from_one_page_is_short_and_outlives_its_build_and_its_record(seed):
    random = Random(seed)
    markup = template(random)
    taught, *others = (example(markup, product, random) for product in PRODUCTS)
    selectors = learn(reader_of({}, FIELDS).schema, [taught]).selectors
    reader = reader_of({"fields": selectors}, FIELDS)
    for other in (taught, *others):
        assert [record.plain() for record in reader(other.page).records] == other.records
    for name, selector in selectors.items():
        assert len(str(selector)) <= 80
        assert not re.search(r"css-|node-|mt-2|flex|\[[2-9]\]", str(selector))
        assert taught.records[0][name] not in str(selector)


@pytest.mark.parametrize(
    "name", ["css-1x8fk2", "sc-bdVaJa", "post-31592", "_3kLp9a", "Card_price__x7Yq2", "jKdfTz"]
)
def test_generated_names_are_told(name):
    assert is_generated(name)


@pytest.mark.parametrize(
    "name", ["price", "pdp__amount", "productTitle", "col-md-6", "h1", "step2"]
)
def test_written_names_are_not_taken_for_generated(name):
    assert not is_generated(name)


def test_the_written_part_of_a_generated_name_is_kept():
    assert lasting_part("Card_price__x7Yq2") == "Card_price"
