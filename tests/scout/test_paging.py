"""Lists that go on in every way that a layout can say, and some that the scout must not trust."""

import json
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support import shops
from tests.support.scouting import comparable, crawled, example, needs_browser, scouted
from tests.support.web import Reply
from webmend.page import Page
from webmend.page.listings import total_beside
from webmend.scout.paths.pagers import pagers_of
from webmend.skills.probes.calls import data_calls

WHOLE = comparable(shops.PRODUCTS)
SIZE = 5
slow = pytest.mark.slow


def part(start):
    return shops.PRODUCTS[start : start + SIZE]


def items(start):
    return [shops.values(product) for product in part(start)]


def has_more(start):
    return bool(part(start + SIZE))


def query(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def by_number(request):
    return shops.as_json(items(SIZE * (int(query(request).get("page", 1)) - 1)))


def from_nought(request):
    return shops.as_json({"hits": items(SIZE * int(query(request).get("page", 0)))})


def by_offset(request):
    return shops.as_json({"count": 21, "results": items(int(query(request).get("offset", 0)))})


def by_cursor(request):
    start = int(query(request).get("cursor", "c0")[1:])
    meta = {"nextCursor": f"c{start + SIZE}" if has_more(start) else None}
    return shops.as_json({"data": items(start), "meta": meta})


def by_header(request):
    start = int(query(request).get("since", 0))
    reply = shops.as_json(items(start))
    link = {"Link": f'</list?since={start + SIZE}>; rel="next"'} if has_more(start) else {}
    return Reply(reply.body, headers=reply.headers | link)


def listed(start, pager):
    rows = "".join(map(shops.row, part(start)))
    return shops.page(f"<h1>All</h1>{shops.PROSE}<ul>{rows}</ul>{pager}", menu=[])


def numbers_alone(request):
    links = "".join(f'<a href="/list?s={n}">{n}</a>' for n in range(1, 6))
    return listed(SIZE * (int(query(request).get("s", 1)) - 1), f'<p class="pages">{links}</p>')


def in_finnish(request):
    number = int(query(request).get("sivu", 1))
    back = f'<a href="/list?sivu={number - 1}">Edellinen</a>' * (number > 1)
    on = f'<a href="/list?sivu={number + 1}">Seuraava</a><a href="/list?sivu=5">»</a>'
    return listed(SIZE * (number - 1), f"<p>{back}{on * (number < 5)}</p>")


def by_button(request):
    number = int(dict(parse_qsl(request.body.decode())).get("page", 1))
    button = f'<button name="page" value="{number + 1}">Next</button>' * (number < 5)
    return listed(SIZE * (number - 1), f'<form method="post">{button}</form>')


def by_postback(request):
    sent = dict(parse_qsl(request.body.decode()))
    start = int(sent["state"]) + SIZE if sent.get("__EVENTTARGET") == "grid$next" else 0
    link = """<a href="javascript:__doPostBack('grid$next','')">Next</a>""" * has_more(start)
    state = f'<input type="hidden" name="state" value="{start}">'
    return listed(start, f'<form method="post" action="list">{state}{link}</form>')


def scout_list(project, serve, answer, start="/list"):
    def only_the_list(request):
        return answer(request) if request.path.startswith("/list") else Reply("Not found", 404)

    site = serve({"*": only_the_list})
    return site, scouted(project, site, [example(start)], start=start)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "start", "written"),
    [
        (by_number, "/list?per_page=5&page=1", "page: page"),
        pytest.param(by_number, "/list", "page: page", marks=slow),
        pytest.param(from_nought, "/list", "first: 0", marks=slow),
        pytest.param(by_offset, "/list", "offset: offset", marks=slow),
        (by_cursor, "/list", "cursor: cursor"),
        pytest.param(by_header, "/list", "link_header", marks=slow),
        pytest.param(numbers_alone, "/list", "number(.) > 1", marks=slow),
        pytest.param(in_finnish, "/list", "Seuraava", marks=slow),
        pytest.param(by_button, "/list", "submit:", marks=slow),
        (by_postback, "/list", "grid$next"),
    ],
    ids=lambda one: getattr(one, "__name__", ""),
)
def test_a_list_is_read_to_its_end(project, serve, answer, start, written):
    _, case = scout_list(project, serve, answer, start)
    assert comparable(crawled(project, case)) == WHOLE
    assert written in (project.root / "selectors/shop/product/v1.yaml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        '<form method="post" action="/list/order"><button>Next</button></form>',
        '<form method="post"><textarea name="message"></textarea><button>Next</button></form>',
        '<form method="post"><button name="buy" value="1">Buy all</button></form>',
    ],
    ids=["elsewhere", "takes input", "not next"],
)
def test_no_form_is_sent_that_could_change_something(project, serve, form):
    site, case = scout_list(project, serve, lambda _: listed(0, form))
    assert case.state == "in_review"
    assert {request.command for request in site.requests} == {"GET"}


@pytest.mark.parametrize(
    "markup",
    [
        '<form method="post"><input type="hidden" name="do" value="delete"><button>Next</button>',
        '<form method="post"><button name="order" value="1">Next</button>',
        '<form method="post" action="?step=confirm"><button>Next</button>',
        '<form method="post"><button>Next: payment</button>',
        '<form method="post" action="/pay"><button>Next</button></form><form><button>Next</button>',
        '<a href="/list?add-to-cart=2">Buy</a>',
        '<a href="/list?action=delete&id=2">Remove</a><a href="/list/delete/2">Remove</a>',
    ],
)
def test_what_could_change_something_is_not_tried_as_paging(markup):
    page = Page("http://shop.test/list", listed(0, markup).encode())
    assert not list(pagers_of(page, SIZE))


@pytest.mark.parametrize(
    ("url", "body", "is_repeated"),
    [
        ("/q", '{"query": "{products{name}}"}', True),
        ("/q", '{"token": "${HOME}"}', False),
        ("/q", '{"query": "{products{name}} ${HOME}"}', False),
        ("/q", "fields=%7Bname%7D", False),
        ("/q?token=${HOME}", "{}", False),
        ("/q", '{"action": "delete"}', False),
        ("/api/AddToCart", "{}", False),
    ],
)
def test_a_call_with_a_placeholder_or_a_change_is_not_repeated(url, body, is_repeated):
    answer = json.dumps(items(0)).encode()
    call = SimpleNamespace(url=f"http://shop.test{url}", method="POST", post=body.encode())
    vars(call).update(status=200, body=answer, content_type="application/json")
    page = Page("http://shop.test/", listed(0, "").encode())
    assert bool(data_calls(SimpleNamespace(page=page, api_calls=[call]), posts=True)) == is_repeated


@pytest.mark.parametrize(
    "first",
    [
        listed(0, "<p>Showing 1–5 of 21</p>"),
        shops.as_json({"total": 21, "items": items(0)}),
    ],
    ids=["html", "json"],
)
def test_a_part_of_a_stated_total_is_not_called_complete(project, serve, first):
    _, case = scout_list(project, serve, lambda _: first)
    assert case.state == "needs_person"
    assert "states a total of 21, and 5 were found" in case.reason


def linked(second):
    """Return a list with "Next" links, and something else in place of its second page."""

    def answer(request):
        number = int(query(request).get("page", 1))
        on = f'<a href="/list?page={number + 1}">Next</a>' * (number < 6)
        start = SIZE * (number - 1 - (number > 2))
        return second(on) if number == 2 else listed(start, on)

    return answer


@slow
@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (linked(lambda _: Reply("No", 403)), "page=2, which gives blocked"),
        (lambda _: listed(0, "<p>Page 1 of 5</p>"), "says it has"),
        (lambda _: shops.as_json({"has_more": True, "items": items(0)}), "says it has"),
        (lambda _: shops.as_json({"totalPages": 5, "items": items(0)}), "says it has"),
        (lambda _: shops.as_json({"total": "21", "items": items(0)}), "a total of 21"),
    ],
)
def test_a_first_page_whose_next_is_out_of_reach_is_not_called_complete(
    project, serve, answer, said
):
    _, case = scout_list(project, serve, answer)
    assert case.state == "needs_person"
    assert said in case.reason


@slow
def test_a_page_that_robots_txt_forbids_is_not_the_lists_end(project, serve):
    rules = Reply("User-agent: *\nDisallow: /list?sivu=3", headers={"Content-Type": "text/plain"})
    site = serve({"*": in_finnish, "/robots.txt": rules})
    assert "robots.txt" in scouted(project, site, [example("/list")], start="/list").reason


def test_other_numbers_in_an_answer_are_no_total():
    data = {"country_id": 44, "founded": 1990, "viewCount": 900, "items": items(0)}
    assert total_beside(Page("http://shop.test/", json.dumps(data).encode()), SIZE) is None


@slow
def test_a_list_goes_on_after_an_empty_page(project, serve):
    _, case = scout_list(project, serve, linked(lambda on: listed(99, on)))
    assert comparable(crawled(project, case)) == WHOLE


@slow
def test_an_example_may_be_on_a_further_page(project, serve):
    site = serve({"*": in_finnish})
    known = example("/list?sivu=2", shops.PRODUCTS[SIZE])
    assert comparable(crawled(project, scouted(project, site, [known], start="/list"))) == WHOLE


@slow
def test_no_hops_means_one_records_page_too(project, serve):
    start = shops.address(shops.PRODUCTS[0])
    case = scouted(project, serve(shops.plain_shop()), [example()], start=start, hops=0)
    assert comparable(crawled(project, case)) == comparable(shops.PRODUCTS[:1])


def test_a_teaser_is_not_taken_for_the_catalogue_when_the_budget_ends(project, serve):
    case = scouted(project, serve(shops.plain_shop()), [example()], max_pages=8)
    assert "a larger --max-pages" in case.reason


@slow
def test_a_filter_in_the_start_url_is_kept(project, serve):
    def answer(request):
        other = '<a href="/list?state=closed">Closed</a>'
        if query(request).get("state") == "closed":
            return listed(10, other)
        is_second = "page" in query(request)
        on = '<a href="/list?state=open&page=2">Next</a>' * (not is_second)
        return listed(SIZE * is_second, other + on)

    _, case = scout_list(project, serve, answer, "/list?state=open")
    assert comparable(crawled(project, case)) == comparable(shops.PRODUCTS[:10])


@slow
def test_a_pages_own_post_is_repeated_and_no_other(project, serve):
    needs_browser()
    script = f"""const ask = (url, body) =>
fetch(url, {{method: "POST", body: JSON.stringify(body)}});
ask("/seen", {{query: "mutation {{ seen }}"}});
ask("/graphql", {{query: "query {{ products }}", variables: {{first: 5, after: null}}}})
.then(r => r.json()).then(d => app.innerHTML = `<main><h1>All</h1>{shops.PROSE * 2}<ul>` +
d.data.nodes.map(p => `<li>${{p.name}} ${{p.sku}} £${{p.price}}</li>`).join("") + "</ul></main>")"""

    def graphql(request):
        start = int(json.loads(request.body)["variables"]["after"] or 0)
        info = {"endCursor": str(start + SIZE), "hasNextPage": has_more(start)}
        return shops.as_json({"data": {"nodes": items(start), "pageInfo": info}})

    site = serve({"/": shops.shell(script), "/graphql": graphql, "/seen": shops.as_json(items(0))})
    case = scouted(project, site, [example("/")])
    posts = [request for request in site.requests if request.path == "/seen"]
    assert all("Sec-Fetch-Mode" in request.headers for request in posts)
    site.requests.clear()
    assert comparable(crawled(project, case)) == WHOLE
    assert set(site.paths) - {"/robots.txt"} == {"/graphql"}


@slow
def test_a_feed_of_ids_leads_to_the_records_pages(project, serve):
    def feed(request):
        start = SIZE * (int(query(request).get("page", 1)) - 1)
        found = [{"slug": p["slug"], "sku": p["sku"], "sold": p["id"]} for p in part(start)]
        return shops.as_json({"items": found})

    pages = {shops.address(p): shops.page(shops.detail(p), menu=[]) for p in shops.PRODUCTS}
    site = serve(pages | {"*": lambda r: feed(r) if r.path[:5] == "/list" else Reply("", 404)})
    known = example()
    known["values"]["sold"] = shops.PRODUCTS[0]["id"]
    schema = f"{shops.SCHEMA}  sold: {{type: integer, description: How many were sold}}\n"
    records = crawled(project, scouted(project, site, [known], schema, start="/list?page=1"))
    assert comparable(records) == WHOLE
    assert {r["sku"]: r["sold"] for r in records} == {p["sku"]: p["id"] for p in shops.PRODUCTS}
