"""A crawl ends by itself where a site makes up links without end, and loses no record by that."""

import calendar
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import count
from uuid import uuid4

import pytest

from tests.support.crawling import listing, product, project_for
from tests.support.lists import query
from tests.support.projects import webmend
from webmend.crawl.run import crawl

LIMIT = 1500


def crawled(tmp_path, serve, answer):
    site = serve({"*": answer, "/robots.txt": ""})
    run = crawl(project_for(tmp_path, site), "shop", max_pages=LIMIT, output=tmp_path / "out")
    assert run.state == "complete"
    found = set(re.findall(r"Stool (\d+)", (tmp_path / "out").read_text()))
    return run, set(map(int, found))


serial = count(1000)
LINKS = {
    "in the path": lambda to, _: f"{to};jsessionid={uuid4().hex}",
    "of any name": lambda to, _: f"{to}{'&' if '?' in to else '?'}v={next(serial)}",
    "in two parts": lambda to, _: f"{to}{'&' if '?' in to else '?'}a={next(serial)}&b={uuid4()}",
    "repeated": lambda to, here: (
        f"{to}{'&' if '?' in to else '?'}{'view=list&' * (here.count('view') + 1)}"
    ),
    "nested": lambda to, here: (
        f"{to}{'&' if '?' in to else '?'}back={urlsafe_b64encode(here.encode()).hex()[-60:]}"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LINKS)
def test_an_id_in_every_link_is_soon_ignored(tmp_path, serve, kind):
    def answer(request):
        if found := re.match(r"/p/(\d+)", request.path):
            return product(found[1])
        page = int(re.match(r"/(?:list/(\d))?", request.path)[1] or 0)
        paths = [f"/p/{10 * page + n}" for n in range(10)] + [f"/list/{n}" for n in range(5)]
        return listing(*(LINKS[kind](path, request.path) for path in paths)).replace(
            "<main>", f"<main><h1>Page {page}</h1>"
        )

    run, found = crawled(tmp_path, serve, answer)
    assert found == set(range(50))
    assert run.pages < 400


@pytest.mark.slow
def test_many_empty_searches_do_not_make_their_parameter_an_id(tmp_path, serve):
    def answer(request):
        if request.path.startswith("/p/"):
            return product(request.path[3:])
        if not (asked := query(request)):
            return listing(*(f"/?c={n}&sort={by}" for n in range(60) for by in "ab"))
        number = int(asked["c"])
        has_some = number < 2 or number > 55
        page = listing(*[f"/p/{number}"] * has_some)
        return page.replace("A stool", f"Stool {number}")

    assert crawled(tmp_path, serve, answer)[1] == {0, 1, 56, 57, 58, 59}


def test_many_empty_days_do_not_make_the_date_an_id(tmp_path, serve):
    def answer(request):
        if request.path.startswith("/p/"):
            return product(request.path[3:])
        if not (asked := query(request)):
            return listing(
                *(f"/?on=2026-01-{d:02}&court={c}" for d in range(1, 28) for c in "1234")
            )
        day = int(asked["on"][-2:])
        return listing(*[f"/p/{day}{asked['court']}"] * (day > 25))

    assert len(crawled(tmp_path, serve, answer)[1]) == 8


MONTHS = [name.lower() for name in calendar.month_name[1:]]
ADDRESSES = {
    "name": (
        lambda n: f"/{MONTHS[n % 12]}-{2000 + n // 12}",
        lambda path: MONTHS.index(path[1:-5]) + 12 * (int(path[-4:]) - 2000),
    ),
    "cursor": (
        lambda n: f"/?at={urlsafe_b64encode(b'%6d' % n).decode()}",
        lambda path: int(urlsafe_b64decode(path[5:])),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ADDRESSES)
def test_a_calendar_is_left_after_many_empty_months_either_way(tmp_path, serve, kind):
    address, month_of = ADDRESSES[kind]
    events = {285, 300, 318, 336}

    def answer(request):
        if request.path.startswith("/p/"):
            return product(request.path[3:])
        month = 300 if request.path == "/" else month_of(request.path)
        links = [address(month - 1), address(month + 1), *[f"/p/{month}"] * (month in events)]
        return listing(*links).replace("<main>", f"<main><h1>Month {month}</h1>")

    run, found = crawled(tmp_path, serve, answer)
    assert found == events
    assert run.pages < 110
    assert "a chain of pages gave no new record: 2" in webmend(tmp_path, "crawl", "shop").stdout


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["", "#main", "?from=all"])
def test_a_second_long_list_of_known_records_is_read_to_its_end(tmp_path, serve, suffix):
    def answer(request):
        if found := re.match(r"/p/(\d+)", request.path):
            return product(found[1])
        if request.path == "/":
            return listing(*(f"/p/{n}" for n in range(50)), "/all/0")
        number = int(request.path[5:])
        return listing(f"/p/{number}{suffix}", *[f"/all/{number + 1}"] * (number < 50))

    run, found = crawled(tmp_path, serve, answer)
    assert (found, run.notes) == (set(range(51)), None)
