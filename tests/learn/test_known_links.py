"""Links are found by where they lead, when their markup says nothing."""

import pytest

from tests.support.outfitter import NOW, THEN, reader_of
from webmend.learn.known_links import links_by_address, next_link
from webmend.learn.tasks import Example, RepairTask
from webmend.page import Page

READER = reader_of({"follow": {"posts": "//h2/a/@href", "next": "//a[@id='on']/@href"}}, {})
OLD = "".join(f"<h2><a href='/2024/0{n}/{w}/'>{w}</a></h2>" for n, w in enumerate("abcd", 1))


def page(body, time=NOW):
    return Page("http://blog.test/page/2/", body.encode(), "text/html", time)


def task_for(body):
    old = page(OLD + "<a id='on' href='/page/3/'>Older</a>", THEN)
    return RepairTask(READER, [], [Example(old, [], READER(old).links)], [page(body)])


def followed(selector, task):
    reader = reader_of({"follow": {"links": selector.model_dump(by_alias=True)}}, {})
    return reader(task.changed[0]).links["links"]


def test_posts_are_told_from_other_links_with_the_same_markup():
    paths = ("/about/", "/2025/01/frost/", "/tag/ice/", "/2025/02/thaw/", "/2025/02/")
    task = task_for("".join(f"<a href='{path}'>Read</a>" for path in paths))
    assert followed(links_by_address(task, "follow:posts"), task) == [
        "http://blog.test/2025/01/frost/",
        "http://blog.test/2025/02/thaw/",
    ]


def test_a_page_without_such_links_gives_no_selector():
    assert links_by_address(task_for("<a href='/about/'>About</a>"), "follow:posts") is None


@pytest.mark.parametrize(
    "pager",
    [
        "<b class='here'>2</b><a href='/page/3/'>3</a><a href='/page/4/'>4</a>",
        "<a href='/page/1/'><i class='i left'></i></a>"
        "<a href='/page/3/'><i class='i right'></i></a>",
    ],
    ids=["numbers", "icons"],
)
def test_a_pager_without_words_is_followed_onwards(pager):
    task = task_for(pager)
    assert followed(next_link(task, "follow:next"), task) == ["http://blog.test/page/3/"]


def test_the_next_page_is_the_one_that_it_was():
    task = task_for("<a class='next' href='/page/1/'>Newer</a> <a href='/page/3/'>Older</a>")
    assert followed(next_link(task, "follow:next"), task) == ["http://blog.test/page/3/"]
