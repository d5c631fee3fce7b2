import json
import shutil

import git
import pytest

from tests.support.projects import webmend, write
from tests.support.web import Reply
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.operate.doctor import examine
from webmend.operate.scaffold import init
from webmend.repair.replay import replay_project

START = "start_urls: [http://127.0.0.1:8400/]\n"
SITE = START + "families: {product: {match: ^/p/}, listing: {match: ^/}}\n"
SHOP, PRODUCT = "spiders/shop.yaml", "selectors/shop/product"
VERSION = "layouts: [{fields: {name: //h1}}]"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return init(tmp_path_factory.mktemp("example"), "spiders", "selectors").root


@pytest.fixture
def root(example, tmp_path):
    return shutil.copytree(example, tmp_path / "project")


def found(root, files=None, level="fault"):
    results = examine(write(root, files or {}))
    return [
        finding for findings in results.values() for finding in findings if finding.level == level
    ]


@pytest.mark.slow
def test_a_new_project_needs_neither_key_nor_browser(tmp_path):
    webmend(tmp_path, "init", ".")
    report = json.loads(
        webmend(tmp_path, "doctor", "--json", env={"WEBMEND_CHROMIUM": "/no"}).stdout
    )
    assert report["ok"]
    notes = [finding["check"] for finding in report["findings"] if finding["level"] == "note"]
    assert notes == ["files", "browser", "model"]
    assert not (tmp_path / ".webmend").exists()


def test_the_example_has_no_fault(root):
    assert found(root) == []


@pytest.mark.slow
def test_the_command_names_file_line_and_fix(root):
    write(root, {SHOP: SITE + "local: en-GB", "selectors/__init__.py": ""})
    report = webmend(root, "doctor", expect=1).stdout
    assert "spiders/shop.yaml:3: local: unknown key 'local'" in report
    assert "Fix: did you mean 'locale'?" in report
    assert "selectors/__init__.py: hides" in report
    assert report.endswith("2 faults.\n")


def test_no_fault_hides_another(root):
    broken = {
        SHOP: SITE + "locale: english\npoliteness: {delay: slow}",
        "spiders/shop/product/v1.yaml": "scroll: often",
        f"{PRODUCT}/schema.yaml": "fields: {name: {type: words}}",
        f"{PRODUCT}/v1.yaml": "layouts:\n- fields:\n    a: //a[\n    b: {regex: (}",
        f"{PRODUCT}/rollout.yaml": "stable: 7",
        "fixtures/shop/product/1/fixture.json": "{",
        "repair/policy.yaml": "proposer: []",
        "repair/checks.py": "\ndef check(:",
        "datasets/all.yaml": "sources: [shop/products]",
        "skills/paging/playbook.yaml": "checks: [guess]",
    }
    faults = found(root, broken)
    assert {fault.file for fault in faults} == set(broken)
    assert all(fault.fix for fault in faults)
    assert sorted(fault.line for fault in faults if fault.file == SHOP) == [3, 4]
    assert [fault.line for fault in faults if fault.file == f"{PRODUCT}/v1.yaml"] == [3, 4]


@pytest.mark.parametrize(
    "name",
    [
        "spiders/other.yml",
        "spiders/other.yaml.txt",
        "spiders/my shop.yaml",
        "spiders/shop/v1.yaml",
        "selectors/shop/schema.yaml",
        f"{PRODUCT}/v02.yaml",
        f"{PRODUCT}/V2.yaml",
        f"{PRODUCT}/rollout.yml",
        "repair/policy.yml",
        "repair/check.py",
        "datasets/all.yml",
        "skills/paging/playbook.yml",
    ],
)
def test_a_file_that_is_never_read(root, name):
    assert [(f.file, f.message) for f in found(root, {name: ""})] == [(name, "is never read")]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"selectors/shop/products/v1.yaml": "layouts: [{}]"}, "did you mean 'product'?"),
        ({f"{PRODUCT}/v2.yaml": VERSION.replace("name", "title")}, "no field 'title'"),
        ({"spiders/shop/product/v1.yaml": "engines: abroad"}, "no engine 'abroad'"),
        ({SHOP: SITE + "proxy: ${NO_SUCH_PROXY}"}, "export NO_SUCH_PROXY"),
        ({SHOP: SITE + "ca_bundle: lost.pem"}, "name a PEM file"),
        ({SHOP: SITE + "engines: {browser: {executable: /lost}}"}, "finds no browser"),
        ({"repair/policy.yaml": "webhooks: [{url: '${NO_SUCH_HOOK}'}]"}, "export NO_SUCH_HOOK"),
        ({"repair/policy.yaml": "proposers: [model]"}, "export ANTHROPIC_API_KEY"),
        ({"repair/policy.yaml": "base_branch: trunk"}, "no branch 'trunk'"),
        ({f"{PRODUCT}/rollout.yaml": "stable: 1\nprevious: [7]"}, "would need v7.yaml"),
        ({"skills/mine/skill.txt": ""}, "no SKILL.md"),
        ({".gitignore": ""}, "add the line .webmend/"),
        ({".webmend": ""}, "WEBMEND_STATE"),
    ],
)
def test_a_slip(root, files, words):
    assert any(words in f"{fault.message} {fault.fix}" for fault in found(root, files))


@pytest.mark.parametrize(
    ("first", "second", "reachable"),
    [
        ("^/", "^/p/", False),
        (".*", "/p/", False),
        ("^/p", r"^/p/\d+", False),
        (r"\d+$", r"\d+$", False),
        ("^/c/", "^shop.example/p/", False),
        ("^/$", "^/p/", True),
        ("^/(?!p/)", "^/p/", True),
        ("^/p/", "^/p/?x", True),
        ("^/p/", "^/p/|^/q/", True),
        ("^/c/", "^/?p/", True),
        (r"^/p/\d+", "^/p/", True),
    ],
)
def test_a_family_that_no_page_reaches(root, first, second, reachable):
    rules = f"families:\n  listing: {{match: '{first}'}}\n  product: {{match: '{second}'}}"
    assert [fault.line for fault in found(root, {SHOP: START + rules})] == (
        [] if reachable else [4]
    )


def test_no_repository(root):
    shutil.rmtree(root / ".git")
    assert ["git init" in fault.fix for fault in found(root)] == [True]


def test_another_branch_and_local_edits_are_notes(root):
    git.Repo(root).git.switch("-c", "trial")
    notes = " ".join(note.fix for note in found(root, {SHOP: SITE}, "note"))
    assert "git switch main" in notes
    assert "git status" in notes


def test_a_damaged_ledger(root):
    Ledger(root / ".webmend").add(Event(kind="noted", reason="so that there is a segment"))
    assert found(root) == []
    segment = max(root.glob(".webmend/ledger/events/*.parquet"), key=lambda p: p.stat().st_size)
    segment.write_bytes(b"damaged")
    assert [segment.stem in fault.file for fault in found(root)] == [True]


def test_only_the_forge_is_asked(root, serve, serve_model, monkeypatch):
    site, forge, model = serve(), serve({"*": Reply("", 403)}), serve_model()
    git.Repo(root).create_remote("origin", f"{forge.url}/acme/crawls.git")
    monkeypatch.setenv("GITEA_TOKEN", "token-of-the-test")
    policy = f"forge: {{kind: gitea, url: '{forge.url}', repository: acme/crawls}}\n"
    files = {
        "repair/policy.yaml": f"{policy}webhooks: [{{url: '{site.url}'}}]",
        SHOP: SITE.replace("http://127.0.0.1:8400", site.url),
    }
    [fault] = found(root, files)
    assert "403" in fault.message
    assert forge.requests
    assert site.requests == model.requests == []


def test_a_schema_without_selectors_passes_neither_doctor_nor_replay(root):
    (root / PRODUCT / "v1.yaml").unlink()
    assert [fault.message for fault in found(root)] == ["shop/product has no selectors"]
    with pytest.raises(UsageError, match="has no selectors"):
        replay_project(write(root, {}))


def test_replay_loads_datasets_too(root):
    with pytest.raises(UsageError, match=r"all\.yaml:1"):
        replay_project(write(root, {"datasets/all.yaml": "sources: [shop/products]"}))


def test_a_git_that_is_too_old_is_a_fault(root, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("bin")
    real = shutil.which("git")
    script = f'case "$*" in *--version) echo git version 2.25.1;; *) exec {real} "$@";; esac'
    write(folder, {"git": f"#!/bin/sh\n{script}\n"})
    (folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    [fault] = found(root)
    assert (fault.message, fault.fix) == ("git 2.25 is too old", "install git 2.34 or later")
