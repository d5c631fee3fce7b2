"""The example plug-ins, loaded from a project's own folder by the real commands."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.projects import read_jsonl, webmend, write
from webmend.operate.scaffold import commit_files, init

EXAMPLES = Path(__file__).parents[1] / "examples" / "plugins"
BOOKS = {"Tides": "978-0-306-40615-7", "Moss": "978-3-16-148410-0", "Kilns": "978-1-4028-9462-6"}
ISBNS = {title: isbn.replace("-", "") for title, isbn in BOOKS.items()}
OLD = '<p class="code">ISBN {isbn}</p>'
NEW = '<dl><dt>ISBN</dt><dd data-field="isbn">{isbn}</dd></dl>'


def pages(markup):
    def book(title, isbn):
        blurb = f"<p>A short book about {title.lower()}, with many drawings.</p>"
        body = f"<main><h1>{title}</h1>{markup.format(isbn=isbn)}{blurb}</main>"
        return f"<html><head><title>{title}</title></head><body>{body}</body></html>"

    return {f"/{title}": book(title, isbn) for title, isbn in BOOKS.items()}


@pytest.fixture
def library(tmp_path, serve):
    def build(policy="proposers: [builtin]", kind="plugins.isbn.IsbnType"):
        site, project = serve(pages(OLD)), init(tmp_path / "project")
        shutil.copytree(EXAMPLES, project.root / "plugins")
        starts = json.dumps([f"{site.url}/{title}" for title in BOOKS])
        files = {
            "spiders/books.yaml": f"""
                start_urls: {starts}
                politeness: {{delay: 0}}
                families: {{book: {{match: ^/}}}}""",
            "selectors/books/book/schema.yaml": f"""
                fields:
                  title: {{type: text}}
                  isbn: {{type: {kind}}}""",
            "selectors/books/book/v1.yaml": """
                layouts:
                  - fields: {title: //h1, isbn: "//p[@class='code']"}""",
            "repair/policy.yaml": policy,
        }
        write(project.root, files)
        commit_files(project, "Add the books", *files, "plugins")
        return project, site

    return build


def break_site(project, site):
    webmend(project, "crawl", "books")
    site.pages.update(pages(NEW))
    webmend(project, "crawl", "books", expect=1)


@pytest.mark.slow
def test_a_projects_own_type_is_read_repaired_and_exported(library):
    project, site = library()
    break_site(project, site)
    webmend(project, "repair")
    webmend(project, "review", "approve", "books-book-1")
    webmend(project, "rollout", "promote", "books/book")
    webmend(project, "crawl", "books", "-o", "books.jsonl")
    assert {r["title"]: r["isbn"] for r in read_jsonl(project.root / "books.jsonl")} == ISBNS
    webmend(project, "export", "books", "-o", "books.csv")
    assert f'"Tides","{ISBNS["Tides"]}"' in (project.root / "books.csv").read_text()


@pytest.mark.slow
def test_a_projects_own_proposer_and_gate_check_take_part(library):
    policy = """
        proposers: [plugins.named_nodes.NamedNodeProposer]
        gate_checks: [plugins.no_positions.check]"""
    project, site = library(policy)
    break_site(project, site)
    write(project.root, {"mine.yaml": "answers: [{target: isbn, xpath: '//dl/dd[1]'}]"})
    result = webmend(
        project, "repair", "--case", "books-book-1", "--candidate", "mine.yaml", expect=1
    )
    assert "picks an element by its position" in " ".join(result.stdout.split())
    webmend(project, "repair")
    report = webmend(project, "review", "show", "books-book-1").stdout
    assert "named nodes" in report and ".//*[@data-field='isbn']" in report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (
            {"kind": "plugins.isbn.Isbn"},
            "schema.yaml:4: fields.isbn.type: plugins.isbn.Isbn cannot",
        ),
        ({"kind": "plugins.no_positions.check"}, "is not a field type"),
        ({"kind": "webmend.fieldtypes.FieldType"}, "is not a field type"),
        ({"kind": "prise"}, "did you mean 'price'?"),
        ({"policy": "proposers: [plugins.isbn.IsbnType]"}, "is not a proposer"),
        ({"policy": "proposers: [bultin]"}, "did you mean 'builtin'?"),
        ({"policy": "gate_checks: [plugins.absent.check]"}, "No module named 'plugins.absent'"),
    ],
)
def test_the_doctor_names_a_plugin_that_cannot_be_used(library, settings, problem):
    project, _ = library(**settings)
    assert problem in webmend(project, "doctor", expect=1).stdout


def test_a_gate_check_that_raises_lets_nothing_pass(library):
    project, _ = library("gate_checks: [plugins.faulty.check]")
    write(project.root, {"plugins/faulty.py": "def check(readings): return 1 / 0"})
    assert "plugins.faulty.check raised" in webmend(project, "replay", expect=2).stderr
