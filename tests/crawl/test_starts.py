"""Start requests and arguments: what is sent, and what is refused before anything is."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.crawling import ABOUT, everything_stored, html, rows
from tests.support.projects import webmend, write
from webmend.crawl import starts
from webmend.crawl.run import crawl
from webmend.crawl.starts import Starts
from webmend.errors import UsageError
from webmend.history.tables import Run

SITE = "families: {all: {match: ^/s}}\nstart_requests:\n  url: %s\n"
PLACES = "name,lat,lon,code\nOban,56.41,-5.47,0123\nRye,50.95,0.73,${HOME}\n"


def made(root, rest, url="https://x.example/s/{v}", table=PLACES, **given):
    project = write(root, {"spiders/x.yaml": SITE % url + rest, "places.csv": table})
    return Starts.of(project, "x", project.site("x"), given).requests()


def values(root, series, **options):
    requests = made(root, f"  for_each: {{v: {series}}}", **options)
    return " ".join(request.url.removeprefix("https://x.example/s/") for request in requests)


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ("[a, 007, 1.50, 'b c/d', no]", "a 007 1.50 b%20c%2Fd no"),
        ("{from: 1, to: 7, step: 3}", "1 4 7"),
        ("{from: -0.2, to: 0.1, step: 0.1}", "-0.2 -0.1 0.0 0.1"),
        ("{from: 2024-02-28, to: 2024-03-01}", "2024-02-28 2024-02-29 2024-03-01"),
        ("{from: 2026-01-01, to: 2026-01-20, step: 14 days}", "2026-01-01 2026-01-15"),
        ("{from: 2025-12-31, to: 2026-02-10, step: 1 month}", "2025-12-01 2026-01-01 2026-02-01"),
        ("{csv: places.csv, column: code}", "0123 %24%7BHOME%7D"),
    ],
)
def test_a_series_gives_its_values(tmp_path, series, expected):
    assert values(tmp_path, series) == expected


def test_names_multiply_but_a_rows_columns_go_together(tmp_path):
    rest = """  json:
    query: 'query($at: [Float]) { stores(at: $at) { name } }'
    variables: {at: ['{lat}', '{lon}'], code: '{code}', open: '{open}', limit: '{limit}', zip: '10'}
  for_each:
    lat: {csv: places.csv, type: number}
    open: [true, false]
    lon: {csv: ./places.csv, type: number}
    code: {csv: places.csv}
args: {limit: 5}"""
    requests = made(tmp_path, rest, "https://x.example/s", limit="9")
    assert [json.loads(request.body)["variables"] for request in requests] == [
        {"at": at, "code": code, "open": is_open, "limit": 9, "zip": "10"}
        for at, code in (([56.41, -5.47], "0123"), ([50.95, 0.73], "${HOME}"))
        for is_open in (True, False)
    ]
    assert "stores(at: $at) { name }" in requests[0].json["query"]


def test_an_argument_may_stand_anywhere(tmp_path):
    rest = """  for_each:
    day: {from: '{year}-01-01', to: '{year}-01-03', step: '{step}'}
    place: {csv: '{file}.csv', column: name}
    sort: ['{kind}']
args: {year: 2020, step: 1, file: towns, kind: 5, host: a}
hosts: '*.example'"""
    url = "https://{host}.example/s/{day:%Y/%j}/{place}/{sort}"
    requests = made(tmp_path, rest, url, year="2024", step="2", file="places", kind="05", host="b")
    assert [request.url for request in requests] == [
        f"https://b.example/s/2024%2F{day}/{place}/05"
        for place in ("Oban", "Rye")
        for day in ("001", "003")
    ]


@pytest.mark.parametrize(
    "table",
    [
        "\ufeffcode\r\n01\r\n\r\n 02 \r\n",
        "Our towns\n\nName; Code ;\nOban, by the sea;01;\n;;\nRye;02;\n",
        'name\tcode\nOban\t"01"\nname\tcode\nRye\t02',
    ],
)
def test_a_csv_file_may_be_as_a_spreadsheet_saves_it(tmp_path, table):
    assert values(tmp_path, "{csv: places.csv, column: code}", table=table) == "01 02"


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("v\nKöln\n".encode("cp1252"), "places.csv: not UTF-8"),
        ("v\n1\n2,5\n", "places.csv:3: has 2 cells"),
        ('v\n1\n"2\n3\n', "places.csv:3: invalid CSV"),
        ("v;w\n1,5;2\n", "places.csv:2: '1,5' is not a number"),
        ("v,V\n1,2\n", "places.csv:1: has two columns"),
        ("v\n", "x.yaml:4: .*has no rows"),
        ("1\n2\n", "x.yaml:4: .*has no column 'v'.*in its first line"),
    ],
)
def test_a_wrong_csv_file_is_named_with_its_line(tmp_path, table, problem):
    with pytest.raises(UsageError, match=f"(?s){problem}"):
        values(tmp_path, "{csv: places.csv, type: number}", table=table)


@pytest.mark.parametrize(
    ("rest", "line", "problem"),
    [
        ("  for_each: {vv: [a]}", 3, "no value 'v'.*did you mean 'vv'"),
        ("  for_each: {v: [a], w: [b]}", 4, "does not use 'w'"),
        ("  for_each: {v: []}", 4, "at least 1"),
        ("  for_each: {v: a}", 4, "write a list"),
        ("  for_each: {v: ['${HOME}']}", 4, "environment is not read"),
        ("  for_each: {v: [..]}", 2, "dots"),
        ("  for_each:\n    v: {from: 1}", 5, "'to' is missing"),
        ("  for_each:\n    v: {from: 3, to: 1}", 5, r"from \(3\) is after to \(1\)"),
        ("  for_each:\n    v: {from: today, to: today-1}", 5, "is after"),
        ("  for_each:\n    v: {from: 1, to: today}", 5, "two numbers, or two dates"),
        ("  for_each:\n    v: {from: 01, to: 12}", 5, "leading zero"),
        ("  for_each:\n    v: {from: 2026-02-30, to: today}", 5, "is not a date"),
        ("  for_each:\n    v: {from: 01/02/2026, to: today}", 5, "write it as 2026-01-31"),
        ("  for_each:\n    v: {from: 1, to: 2, step: 0}", 5, "above 0"),
        ("  for_each:\n    v: {from: today, to: today, step: 1 moon}", 5, "not a step"),
        ("  for_each:\n    v: {from: {a}, to: 2}\nargs: {a: 1}", 5, "put it in quotes"),
        ("  for_each:\n    v: {from: '{b}', to: 2}", 5, "no argument 'b'"),
        ("  for_each:\n    v: {from: 1, to: 999999999999}", 5, "at most 100,000"),
        ("  for_each:\n    v: {csv: ../places.csv}", 5, "the project has no file"),
        ("  for_each:\n    v: {csv: places.csv, column: cod}", 5, "did you mean 'code'"),
        ("  form: {a: '{v:%Y}'}\n  for_each: {v: [a]}", 2, "does not fit the format"),
        ("  form: {a: '${UNSET_KEY}'}\n  for_each: {v: [a]}", 4, "export UNSET_KEY"),
        ("  for_each: {v: [a]}\nargs: {v: b}", 4, "also an argument"),
        ("  for_each: {v: [a]}\nargs: {w: b}", 5, "no start request uses 'w'"),
        ("args: {v: today-x}", 4, "is not a date"),
        ("args: {v: }", 4, "needs one value"),
        ("args: {v: a}\nstart_urls: 'https://x.example/{v}'", 5, "move it to start_requests"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, rest, line, problem):
    with pytest.raises(UsageError, match=rf"(?s)x.yaml:{line}: .*{problem}"):
        made(tmp_path, rest)


@pytest.mark.parametrize(
    ("url", "rest", "problem"),
    [
        ("https://x.example/other/{v}", "", "no family matches https://x.example/other/a"),
        ("x.example/s/{v}", "", "not a web address"),
        ("https://{v}.example/s", "", "under hosts:"),
        ("https://{v}.example/s", "hosts: b.example", "not on the site's hosts"),
    ],
)
def test_a_request_must_belong_to_the_site(tmp_path, url, rest, problem):
    with pytest.raises(UsageError, match=rf"(?s)x.yaml:3: .*{problem}"):
        made(tmp_path, f"  for_each: {{v: [a]}}\n{rest}", url)


def test_too_many_combinations_are_refused_without_being_made(tmp_path):
    ranges = ", ".join(f"{name}: {{from: 1, to: 1000}}" for name in "abc")
    with pytest.raises(UsageError, match="1,000,000,000 requests"):
        made(tmp_path, f"  for_each: {{{ranges}}}", "https://x.example/s/{a}/{b}/{c}")


@pytest.fixture
def search(serve, tmp_path):
    """A site that answers any request, and a project that searches it."""
    site = serve({"*": lambda request: html(f"<h1>Found</h1>{request.body.decode()}{ABOUT}")})

    def build(rest):
        settings = "\nengines: [http]\npoliteness: {delay: 0, obey_robots: false}"
        files = {
            "scrapy.cfg": "[settings]\ndefault = webmend.crawl.settings\n",
            "spiders/x.yaml": SITE % f"{site.url}/s/{{day}}" + rest + settings,
        }
        return write(tmp_path, files), site

    return build


DAYS = "  for_each: {day: {from: '{since}', to: today}}\nargs: {since: today-2}"


def test_a_resumed_run_keeps_its_arguments_after_midnight(search, monkeypatch):
    project, site = search(DAYS)
    days = [str(date.today() - timedelta(n)) for n in (2, 1, 0)]
    first = crawl(project, "x", max_pages=1)
    assert first.arguments == {"since": days[0], "today": days[2]}

    class Tomorrow(datetime):
        @classmethod
        def now(cls, zone=UTC):
            return datetime.now(zone) + timedelta(1)

    monkeypatch.setattr(starts, "datetime", Tomorrow)
    with pytest.raises(UsageError, match=f"has -a since={days[0]} .*\n.*without -a"):
        crawl(project, "x", resume=True, arguments={"since": days[1]})
    resumed = crawl(project, "x", resume=True, arguments={"since": days[0]})
    assert (resumed.run, resumed.arguments) == (first.run, first.arguments)
    assert sorted(site.paths) == [f"/s/{day}" for day in days]
    assert crawl(project, "x", resume=True).arguments["since"] == days[1]


def test_secrets_are_sent_but_not_stored_nor_expanded_in_a_value(search, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k{day}-81726354")
    project, site = search(
        "  json: {query: '{ a(pin: \"${SHOP_KEY}\") { b } }', note: '{note}', t: '{token}'}\n"
        "  for_each: {day: [1, 2]}\nargs: {note: '', token: ''}"
    )
    given = {"note": "${SHOP_KEY}", "token": "t-91827364"}
    run = crawl(project, "x", arguments=given, max_pages=1)
    query = '{ a(pin: "k{day}-81726354") { b } }'
    assert json.loads(site.requests[0].body) == {
        "query": query,
        "note": "${SHOP_KEY}",
        "t": "t-91827364",
    }
    assert "81726354" not in everything_stored(project)
    assert "91827364" not in everything_stored(project)
    with pytest.raises(UsageError, match="give it again"):
        crawl(project, "x", resume=True)
    assert crawl(project, "x", resume=True, arguments={"token": given["token"]}).run == run.run
    assert site.requests[1].body == site.requests[0].body


@pytest.mark.slow
def test_both_commands_take_arguments(search):
    project, site = search("args: {day: today}")
    assert (
        "Arguments: day=2026-01-02" in webmend(project, "crawl", "x", "-a", "day=2026-01-02").stdout
    )
    scrapy = [sys.executable, "-m", "scrapy", "crawl", "x", "-a"]
    subprocess.run([*scrapy, "day=2026-01-03"], cwd=project.root, capture_output=True, check=True)
    wrong = subprocess.run([*scrapy, "dya=1"], cwd=project.root, capture_output=True, text=True)
    assert wrong.returncode == 2 and "did you mean 'day'" in wrong.stderr
    assert (
        "x.yaml:4: -a day: 'soon'"
        in webmend(project, "crawl", "x", "-a", "day=soon", expect=2).stderr
    )
    assert site.paths == ["/s/2026-01-02", "/s/2026-01-03"]
    assert [run.arguments["day"] for run in rows(project, Run)] == ["2026-01-02", "2026-01-03"]
