"""Requests that are built from a page: paging of each kind, rows' values and forms."""

import json
import re
from itertools import count
from urllib.parse import parse_qs

import pytest

from tests.support.crawling import everything_stored, rows
from tests.support.lists import ABOUT, WORDS, Books, Permits, as_json, html, query
from tests.support.projects import read_jsonl, write
from tests.support.recipes import Recipe, mend
from tests.support.web import Reply
from webmend.errors import UsageError
from webmend.history.tables import Visit
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.export import export
from webmend.operate.fixtures import add_fixtures
from webmend.operate.scaffold import commit_files, init
from webmend.project import yamlfile
from webmend.project.selectors import Selectors
from webmend.repair.fixture_replay import replay_version

QUICK = "politeness: {delay: 0}"
TREES = [{"id": f"t/{n}", "name": word} for n, word in enumerate(WORDS)]
LIST = "rows: {json: trees}\n  fields: {name: {json: name}}"


@pytest.fixture
def project_of(serve, tmp_path):
    def build(answer, layout, start="start_urls: URL/trees", files=None, families=""):
        site = serve({"*": answer, "/robots.txt": ""})
        settings = f"families: {{{families} all: {{match: ^/}}}}\nengines: [http]"
        own = {
            "spiders/s.yaml": f"{start.replace('URL', site.url)}\n{QUICK}\n{settings}",
            "selectors/s/all/schema.yaml": "fields: {name: {type: text}}",
            "selectors/s/all/v1.yaml": f"layouts:\n- {layout}",
        }
        return write(init(tmp_path / "project").root, own | (files or {})), site

    return build


def crawl(project, site="s", *, healthy=True, **options):
    output = project.root / "out.jsonl"
    result = crawl_and_judge(project, site, output, **options)
    assert result.health.healthy == healthy, result.health.alarms
    return read_jsonl(output)


def names(project, **options):
    return [record["name"] for record in crawl(project, **options)]


def asked(site):
    return [path for path in site.paths if path != "/robots.txt"]


def numbered(past_the_end, first=1, name="page"):
    def answer(request):
        index = int(query(request).get(name, first)) - first
        index = index if index < 3 else past_the_end
        return (
            Reply("Not found", 404) if index is None else as_json({"trees": TREES[4 * index :][:4]})
        )

    return answer


@pytest.mark.slow
@pytest.mark.parametrize("past_the_end", [3, 2, 0, None], ids=["empty", "last", "first", "missing"])
def test_page_numbers_end_whatever_the_site_shows_past_its_last_page(project_of, past_the_end):
    start = "start_urls: URL/trees?kind=a%2Fb"
    project, site = project_of(numbered(past_the_end), f"{LIST}\n  paging: {{page: page}}", start)
    assert names(project) == WORDS
    assert asked(site) == ["/trees?kind=a%2Fb", *(f"/trees?kind=a%2Fb&page={n}" for n in (2, 3, 4))]
    assert names(project) == WORDS


def test_page_numbers_may_start_at_zero(project_of):
    project, _ = project_of(numbered(3, first=0), f"{LIST}\n  paging: {{page: page, first: 0}}")
    assert names(project) == WORDS


def test_a_page_number_may_stand_in_the_path(project_of):
    def answer(request):
        number = int(request.path.partition("/page/")[2].strip("/") or 1)
        return as_json({"trees": TREES[4 * number - 4 :][:4]})

    project, site = project_of(answer, f"{LIST}\n  paging: {{page: '/page/{{n}}/'}}")
    assert names(project) == WORDS
    assert asked(site)[1:] == [f"/trees/page/{n}/" for n in (2, 3, 4)]


@pytest.mark.slow
def test_a_page_number_that_the_site_has_begun_to_ignore_raises_an_alarm(project_of):
    project, site = project_of(numbered(3), f"{LIST}\n  paging: {{page: page}}")
    crawl(project)
    site.pages["*"] = numbered(3, name="p")
    assert names(project, healthy=False) == WORDS[:4]


def test_an_offset_in_posted_json_stays_a_number_and_ends_where_the_site_says(project_of):
    def answer(request):
        start = json.loads(request.body)["window"].get("from", 0)
        return as_json({"trees": TREES[start : start + 5], "more": start + 5 < len(TREES)})

    start = "start_requests: {url: URL/trees, json: {window: {size: 5}, code: '007', all: true}}"
    paging = "follow: {next: {json: more}}\n  paging: {offset: window.from}"
    project, site = project_of(answer, f"{LIST}\n  {paging}", start)
    assert names(project) == WORDS
    last = {"window": {"size": 5, "from": 10}, "code": "007", "all": True}
    assert (len(asked(site)), json.loads(site.requests[-1].body)) == (3, last)


def test_a_link_header_is_followed_and_replayed(project_of):
    def answer(request):
        start = int(query(request).get("since", 0))
        following = f'</trees?since={start + 4}>; title="a, b"; rel="next", ' * (start < 8)
        links = f'</trees>; rel="first", {following}</other>; rel="next-archive"'
        return as_json({"trees": TREES[start : start + 4]}, Link=links)

    project, site = project_of(answer, f"{LIST}\n  paging: link_header")
    assert (names(project), len(asked(site))) == (WORDS, 3)
    add_fixtures(project, "s", 8)
    links = [fixture.recorded.links["next"] for fixture in project.family("s/all").fixtures()]
    assert sorted(links) == [[], [f"{site.url}/trees?since=4"], [f"{site.url}/trees?since=8"]]
    assert replay_version(project.families()[0], 1).passed


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pageToken", "token"])
def test_a_cursor_that_is_called_a_token_still_tells_pages_apart(project_of, name):
    def answer(request):
        start = int(query(request).get(name, "Q0AAAAAA")[1])
        token = {"nextPageToken": f"Q{start + 4}AAAAAA"} if start < 8 else {}
        return as_json({"trees": TREES[start : start + 4]} | token)

    paging = f"follow: {{next: {{json: nextPageToken}}}}\n  paging: {{cursor: {name}}}"
    project, _ = project_of(answer, f"{LIST}\n  {paging}")
    assert names(project) == names(project) == WORDS
    assert sorted(record["name"] for record in export(project, "s").sheet.records) == WORDS
    assert any("Q4AAAAAA" in visit.url for visit in rows(project, Visit)) == (name != "token")


def detail(request):
    if request.path == "/trees":
        return as_json({"trees": TREES[:3]})
    wanted = json.loads(request.body)["id"] if request.body else query(request)["id"]
    return as_json({"height": 10 + int(wanted[2:]), "id": wanted})


@pytest.mark.slow
@pytest.mark.parametrize(
    "request_", ["{url: '/tree?id={id}'}", "{url: /tree, json: {id: '{id}', lang: en}}"]
)
def test_a_request_is_built_from_each_row_which_its_record_carries(project_of, request_):
    of_rows = "deliver: false\nfields: {id: {type: text}, name: {type: text}}"
    of_trees = "fields: {height: {type: integer}}\ncarry: {from: all, fields: name}"
    files = {
        "selectors/s/all/schema.yaml": of_rows,
        "selectors/s/tree/schema.yaml": of_trees,
        "selectors/s/tree/v1.yaml": "layouts: [{fields: {height: {json: height}}}]",
    }
    layout = "rows: {json: trees}\n  fields: {id: {json: id}, name: {json: name}}"
    layout += f"\n  requests: {{tree: {request_}}}"
    project, site = project_of(detail, layout, files=files, families="tree: {match: '^/tree\\b'},")
    expected = {("Alder", 10), ("Birch", 11), ("Cedar", 12)}
    assert {(r["name"], r["height"]) for r in crawl(project)} == expected

    renamed = [{"code": tree["id"], "name": tree["name"]} for tree in TREES[:3]]
    site.pages["/trees"] = as_json({"trees": renamed})
    crawl(project, healthy=False)
    assert "id" in mend(project)
    assert {(r["name"], r["height"]) for r in crawl(project)} == expected
    assert {(r["name"], r["height"]) for r in crawl(project, refresh=True)} == expected


@pytest.mark.parametrize("method", ["get", "post"])
def test_two_searches_from_one_form_keep_their_pages_apart(project_of, method):
    def answer(request):
        sent = parse_qs(request.body.decode() or request.path.partition("?")[2])
        letter, number = sent.get("half", [""])[0], int(sent.get("page", [1])[0])
        found = {"a": WORDS[:6], "z": WORDS[6:]}.get(letter, [])
        items = "".join(f"<li>{word}</li>" for word in found[3 * number - 3 :][:3])
        more = f"<button value={number + 1}>More</button>" * (3 * number < len(found))
        state = f"<input type=hidden name=half value={letter}>" if letter else ""
        choices = "" if letter else "<i data-half=a>A to F</i> <i data-half=z>G to Z</i>"
        form = f"<form method={method}>{state}{choices}<ul>{items}</ul>{more}</form>"
        return html(f"<h1>Trees</h1>{ABOUT}{form}")

    layout = """rows: //li
  fields: {name: .}
  follow: {half: //@data-half, more: //button/@value}
  requests:
    half: {submit: //form, form: {half: '{half}'}}
    more: {submit: //form, form: {page: '{more}'}}"""
    project, _ = project_of(answer, layout)
    assert sorted(names(project)) == WORDS


def test_a_link_cannot_make_a_crawl_post(project_of):
    links = '<a href="/delete#post-0123456789abcdef">Remove</a>'
    page = html(f"<h1>Alder</h1>{ABOUT}{links}<form method=post action=/delete></form>")
    project, site = project_of(page, "fields: {name: //h1}\n  follow: {all: //a/@href}")
    crawl(project)
    assert {request.command for request in site.requests} == {"GET"}


RECIPES = {
    "A GraphQL cursor": ("books", "/graphql", Books, "title"),
    "ASP.NET paging": ("permits", "/Permits.aspx", Permits, "work"),
}


@pytest.fixture(params=RECIPES)
def posting(request, serve, tmp_path):
    name, path, kind, field = RECIPES[request.param]
    site = serve({path: kind()})
    project = Recipe.titled(request.param, tmp_path, site).project

    def run(**options):
        return [record[field] for record in crawl(project, name, **options)]

    return run, [value for _, value in kind.expected], project, site


@pytest.mark.slow
def test_posted_pages_are_resumed_and_refreshed(posting):
    run, expected, _, _ = posting
    assert 0 < len(run(max_pages=1)) < len(run(max_pages=1, resume=True)) < len(expected)
    assert run(resume=True) == expected
    assert run(refresh=True) == run(refresh=True) == expected


@pytest.mark.slow
def test_posted_pages_keep_their_keys_and_become_fixtures(posting):
    run, _, project, _ = posting
    run(), run()
    visits = rows(project, Visit)
    assert len(visits) == 2 * len({visit.url for visit in visits}) > 4
    [family] = project.families()
    add_fixtures(project, family.site, 8)
    assert any(fixture.recorded.request for fixture in family.fixtures())
    assert replay_version(project.families()[0], 1).passed


def test_a_post_that_the_files_no_longer_name_is_not_sent_again(posting):
    run, _, project, site = posting
    run(max_pages=2)
    [family] = project.families()
    for path in (project.site_path(family.site), family.selectors.path(1)):
        text = path.read_text().replace("{first: 4}", "{first: 20}")
        path.write_text(text.partition("    requests:")[0])
    site.requests.clear()
    run(resume=True)
    assert not any(b'after": "' in one.body or b"VIEWSTATE" in one.body for one in site.requests)


@pytest.fixture
def in_windows(posting):
    """Each call crawls with another argument, so that no two crawls share a request."""
    run, expected, project, site = posting
    path, days = project.site_path(project.families()[0].site), count()
    text = path.read_text().replace("start_urls: ", "start_requests:\n  url: ")
    path.write_text("args: {day: 0}\n" + re.sub(r"(url: \S+)", r"\1?day={day}", text))
    commit_files(project, "Take a day", path.relative_to(project.root).as_posix())
    site.pages["*"] = site.pages.popitem()[1]
    site.pages["/robots.txt"] = ""
    return lambda **how: run(arguments={"day": str(next(days))}, **how), expected, project, site


@pytest.mark.slow
def test_paging_that_breaks_between_windows_is_noticed_and_repaired(in_windows):
    run, expected, project, site = in_windows
    assert run() == run() == expected
    is_an_api = isinstance(site.pages["*"], Books)
    site.pages["*"] = Books(info="paging") if is_an_api else Permits("Next page")
    assert len(run(healthy=False)) < len(expected)
    assert mend(project) == ["follow:next"]
    assert run() == expected


@pytest.mark.slow
def test_a_window_of_one_page_is_healthy_unless_the_cursor_has_lost_its_key(in_windows):
    run, expected, _, site = in_windows
    run()
    site.pages["*"].expected = site.pages["*"].expected[:3]
    assert run() == expected[:3]
    if isinstance(site.pages["*"], Books):
        del site.pages["*"].expected
        run()
        site.pages["*"] = Books(cursor="after")
        run(healthy=False)


@pytest.mark.slow
def test_a_secret_in_a_body_is_sent_and_never_stored(project_of, monkeypatch):
    def answer(request):
        sent = parse_qs(request.body.decode())
        assert sent["client"] == ["hunter2-hunter2"]
        return as_json({"trees": TREES[4 * int(sent["p"][0]) - 4 :][:4]})

    monkeypatch.setenv("TREE_KEY", "hunter2-hunter2")
    start = "start_requests: {url: URL/trees, form: {client: '${TREE_KEY}', p: 1}}"
    project, _ = project_of(answer, f"{LIST}\n  paging: {{page: p}}", start)
    crawl(project, max_pages=2)
    assert names(project, resume=True) == names(project, refresh=True) == WORDS
    assert "hunter2" not in everything_stored(project)


def test_a_layout_is_written_as_it_was_read(tmp_path):

    text = """layouts:
- paging: link_header
  requests: {one: {url: /a, json: {n: 1, code: '1', none: null, all: true}}, two: {submit: //form}}
- {rows: //li, paging: {offset: start, step: 5}, requests: {three: {form: {}}}}"""
    read = yamlfile.parse(text.encode(), Selectors, tmp_path)
    assert yamlfile.parse(yamlfile.dump(read), Selectors, tmp_path) == read
    assert read.layouts[0].requests["one"].json_ == {"n": 1, "code": "1", "none": None, "all": True}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("paging: links", "there is no paging 'links'"),
        ("paging: {page: p, offset: o}", "paging needs one kind"),
        ("paging: {cursor: after}", "nothing reads the cursor"),
        ("requests: {one: {url: '/t/{nmae}'}}", "did you mean 'name'"),
        ("requests: {one: {url: '/t?key=${SECRET}'}}", "there is no value 'SECRET'"),
        ("requests: {one: {json: {id: {name}}}}", "put it in quotes"),
        ("requests: {one: {json: {query: '{tree(id: {name}) {id}}'}}}", "under variables"),
        ("requests: {one: {submit: //form, url: /a}}", "has its own address"),
        ("requests: {one: {}}", "the request is empty"),
    ],
)
def test_a_mistake_is_refused_with_its_line(project_of, setting, message):
    project, site = project_of(numbered(3), f"{LIST}\n  {setting}")
    with pytest.raises(UsageError, match=message) as error:
        crawl(project)
    assert (error.value.line, site.requests) == (4, [])


@pytest.mark.slow
def test_a_list_of_links_goes_on_beside_a_longer_menu_and_at_one_address(project_of):
    def answer(request):
        if "id" in (asked := query(request)):
            return html(f"<h1>{WORDS[int(asked['id'])]}</h1>{ABOUT}")
        ids = range(len(WORDS))[4 * int(asked.get("page", 1)) - 4 :][:4]
        items = "".join(f'<li><a href="/trees?id={n}">{WORDS[n]}</a></li>' for n in ids)
        return html(f"{ABOUT}<ul>{items}</ul>" + "".join(f'<a href="/{w}">{w}</a>' for w in menu))

    layout = "{follow: {tree: //li/a/@href, menu: //main/a/@href}, paging: {page: page}}"
    files = {"selectors/s/list/v1.yaml": f"layouts: [{layout}]"}
    families = "list: {match: '^(?!.*id=)'},"
    project, _ = project_of(answer, "fields: {name: //h1}", files=files, families=families)
    for size in (2, 6):
        menu = WORDS[:size]
        assert sorted(names(project)) == WORDS


def test_each_row_may_have_a_form_of_its_own(project_of):
    def answer(request):
        if request.body:
            return html(f"{ABOUT}<ul><li>{WORDS[int(parse_qs(request.body)[b'id'][0])]}</li></ul>")
        form = "<form method=post><input type=hidden name=id value={}><button>Show</button></form>"
        return html(ABOUT + "".join(map(form.format, range(len(WORDS)))))

    built = "follow: {show: //button}, requests: {show: {submit: //form}}"
    layout = f"{{rows: //li, fields: {{name: .}}, {built}}}"
    assert sorted(names(project_of(answer, layout)[0])) == WORDS


def test_a_match_in_json_finds_its_row_though_other_rows_hold_the_same_number(project_of):
    def answer(request):
        if request.path == "/trees":
            trees = [
                {"age": 2, "by": {"id": 10 - n}, "id": n, "name": w} for n, w in enumerate(WORDS)
            ]
            return as_json({"trees": trees})
        return as_json({"trees": []})

    built = "follow: {id: {json: 'trees[].id'}}\n  requests: {id: {url: '/{name}/{id}'}}"
    project, site = project_of(answer, f"{LIST}\n  {built}")
    crawl(project)
    assert sorted(asked(site)[1:]) == [f"/{word}/{n}" for n, word in enumerate(WORDS)]


def test_a_next_button_that_stays_on_the_last_page_repeats_no_record(project_of):
    def answer(request):
        number = min(int(parse_qs(request.body).get(b"at", [0])[0]) + 1, 3)
        items = "".join(f"<li>{word}</li>" for word in WORDS[4 * number - 4 :][:4])
        state = f"<input type=hidden name=at value={number}>"
        return html(f"{ABOUT}<ul>{items}</ul><form method=post>{state}</form>")

    layout = "{rows: //li, fields: {name: .}, requests: {next: {submit: //form, form: {go: Next}}}}"
    assert names(project_of(answer, layout)[0]) == WORDS


@pytest.mark.slow
def test_a_resumed_crawl_still_knows_the_last_page_when_it_comes_again(project_of):
    project, _ = project_of(numbered(2), f"{LIST}\n  paging: {{page: page}}")
    crawl(project, max_pages=3)
    assert names(project, resume=True) == WORDS


def test_paging_passes_an_empty_page_if_the_site_says_that_there_is_more(project_of):
    def answer(request):
        index = int(query(request).get("page", 1)) - 1
        return as_json({"trees": [TREES[:4], [], TREES[4:]][index], "more": index < 2})

    paging = "follow: {next: {json: more}}\n  paging: {page: page}"
    assert names(project_of(answer, f"{LIST}\n  {paging}")[0]) == WORDS


@pytest.mark.slow
def test_a_page_number_that_is_ignored_in_another_window_raises_an_alarm(project_of):
    start = "args: {day: 1}\nstart_requests: {url: 'URL/trees?day={day}'}"
    project, site = project_of(numbered(3), f"{LIST}\n  paging: {{page: page}}", start)
    crawl(project)
    crawl(project, arguments={"day": "2"})
    site.pages["*"] = numbered(3, name="p")
    crawl(project, arguments={"day": "3"}, healthy=False)
