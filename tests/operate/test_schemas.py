import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from tests.support.projects import webmend
from webmend.errors import UsageError
from webmend.operate.scaffold import init
from webmend.operate.schemas import MODELS
from webmend.project import yamlfile

ROOT = Path(__file__).parents[2]
NAMED = {model.__name__.lower(): model for model in MODELS}
SITE = "start_urls: [https://shop.example/]\nfamilies: {product: {match: ^/p/}}\n"
NOT_PROJECT_FILES = {"answers", "concurrency", "storage"}  # a candidate, and Dagster's settings


class EditorsLoader(yaml.SafeLoader):
    """YAML 1.2, as editors read it: `on` and a date are text."""

    yaml_implicit_resolvers = {
        start: [pair for pair in pairs if not pair[0].endswith("timestamp")]
        for start, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
        if start not in tuple("oOyY")
    }


def data_of(text):
    return yaml.load(text, EditorsLoader)


def complaints(kind, data):
    schema = json.loads((ROOT / "schemas" / f"{kind}.json").read_text())
    return [error.message for error in Draft202012Validator(schema).iter_errors(data)]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.slow
def test_the_published_schemas_are_current(tmp_path):
    webmend(tmp_path, "schemas", "written")
    written = contents(tmp_path / "written")
    assert written == contents(ROOT / "schemas"), "run `webmend schemas schemas`"
    for text in written.values():
        Draft202012Validator.check_schema(json.loads(text))


def test_an_editor_finds_a_schema_that_accepts_each_file_of_a_new_project(tmp_path):
    root = init(tmp_path, "spiders", "selectors").root
    mapping = json.loads((root / ".vscode/settings.json").read_text())["yaml.schemas"]
    assert {root / name for name in mapping} == set(root.glob("schemas/*"))
    kinds = {
        path: Path(name).stem
        for name, patterns in mapping.items()
        for pattern in patterns
        for path in root.glob(pattern)
    }
    assert set(kinds) == set(root.rglob("*.yaml"))
    for path, kind in kinds.items():
        assert complaints(kind, data_of(path.read_text())) == [], path


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_the_manuals_examples_are_accepted(page):
    for example in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S):
        data = data_of(example)
        if isinstance(data, dict) and NOT_PROJECT_FILES.isdisjoint(data):
            found = {kind: complaints(kind, data) for kind in NAMED}
            found["part of a site"] = complaints("site", data_of(SITE) | data)
            assert [] in found.values(), example


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("site", "start_urls: https://shop.example/\nfamilies: {a: {match: ^/, markers: //h1}}"),
        ("site", "start_urls: https://a.example\nfamilies: {a: {match: /, markers: {css: h1}}}"),
        ("site", SITE + "engines: [http]\nschedule: 0 6 * * *\ncookies: {region: 44}"),
        ("site", SITE + "engines: {http: , browser: {click: .accept}}"),
        ("strategy", "engines: browser\nclick: [.accept, .more]"),
        ("schema", "key: a\nfields: {a: {type: text, required: {unless: {a: 0}}}}"),
        ("selectors", "layouts: [{fields: {a: //h1, b: {in: //script, json: b, scale: 0.01}}}]"),
        ("policy", "model: claude-haiku-5-5"),
        ("policy", "# nothing yet"),
        ("dataset", "sources: [shop/product]\nkey: sku"),
    ],
)
def test_short_forms_suit_both_the_editor_and_webmend(kind, text):
    assert complaints(kind, data_of(text)) == []
    yamlfile.parse(text.encode(), NAMED[kind], Path("file.yaml"))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("site", "families: {product: {match: ^/p/}}"),
        ("site", SITE + "engines: [curl]"),
        ("site", SITE + "politeness: {delay: -1}"),
        ("strategy", "proxy: http://127.0.0.1:1"),
        ("schema", "fields: {price: {type: money}}"),
        ("selectors", "layouts: []"),
        ("selectors", "layouts: [{fields: {name: {xpth: //h1}}}]"),
        ("selectors", "layouts: [{fields: {name: [//h1]}}]"),
        ("rollout", "stable: 1\ncanary: {version: 2, share: 25}"),
        ("policy", "proposers: [oracle]"),
        ("dataset", "sources: []"),
        ("playbook", "checks: [guess]"),
    ],
)
def test_a_wrong_file_is_refused_by_both(kind, text):
    assert complaints(kind, data_of(text))
    with pytest.raises(UsageError):
        yamlfile.parse(text.encode(), NAMED[kind], Path("file.yaml"))
