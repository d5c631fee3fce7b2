"""The page check on responses that are not HTML, on postings that ended, and on long challenges."""

import pytest

from tests.support import sources
from tests.support.responses import CARDS, PROSE, bare, framed, verdict_on


@pytest.mark.parametrize(
    ("media_type", "body", "outcome"),
    [
        ("text/html", "<rss><channel><title>Page not found</title></channel></rss>", "valid"),
        ("text/xml", "<rss><item><![CDATA[<html><body>Access denied]]></item></rss>", "valid"),
        ("text/xml", "<!-- <a> --><list/>", "valid"),
        ("text/html", "<rss><channel><item><title>Dred", "truncated"),
        ("text/xml", "<error><message>Rate limit exceeded</message></error>", "rate_limited"),
        ("application/rss+xml", bare("<h1>Access denied</h1>"), "blocked"),
        ("text/csv", "code,text\n404,Page not found\n", "valid"),
        ("text/csv", "name,town\n", "valid"),
        ("text/csv", "Sorry, too many requests", "rate_limited"),
        ("text/csv", "a,b,c\n1,2\n4,5", "valid"),
        ("text/csv", "a,b,c\n1,2,3\n4,5,6\n7,8", "truncated"),
        ("text/csv", 'a,b\n1,2\n3,"Mill', "truncated"),
        ("text/javascript", 'cb({"title": "Access denied", "id": 4})', "valid"),
        ("text/javascript", 'cb({"error": "rate limit exceeded"});', "rate_limited"),
        ("application/javascript", 'cb({"stores": [{"id": 1}, {"i', "truncated"),
        ("application/json", ')]}\'\n{"stores": [', "truncated"),
        ("application/json", '{"id": 1}\n{"id": 2}\n', "valid"),
        ("application/x-ndjson", '{"id": 1}\n{"id"', "truncated"),
        ("application/x-ndjson", '{"error": "unauthorized"}\n', "login_wall"),
    ],
)
def test_other_formats(media_type, body, outcome):
    assert verdict_on(body, headers={"content-type": media_type}).outcome == outcome


@pytest.mark.parametrize("write", [sources.nextjs, sources.nuxt, sources.sveltekit])
def test_an_empty_page_with_its_records_in_a_payload(write):
    assert verdict_on(write({"shops": [{"id": "s1", "name": "Quay Street"}]})).outcome == "valid"
    assert verdict_on(write({"theme": "dark"})).outcome == "empty_shell"


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (f"<h1>This flat has now been let</h1>{CARDS}", "not_found"),
        ("<h1>This tender is closed</h1>", "not_found"),
        ("<h1>Diese Stelle ist bereits besetzt</h1>", "not_found"),
        ("<h1>Cette offre a été pourvue</h1>", "not_found"),
        ("<h1>Vacancy withdrawn</h1><a href='/jobs'>All jobs</a>", "not_found"),
        (f"<h1>This vacancy has expired</h1><h2>Working here</h2>{PROSE}", "not_found"),
        ("<h1>Night porter</h1><p>We are no longer accepting applications.</p>", "not_found"),
        ("<h1>Night porter</h1><p>The post is open until filled.</p>", "valid"),
        ("<h1>Night porter</h1><p>This role is based in Leeds.</p>", "valid"),
        ("<h1>Corner flat</h1><p>The property has a closed garden.</p>", "valid"),
        ("<h1>Post office closed on Monday</h1><p>It opens again on Tuesday.</p>", "valid"),
        ("<h1>Alder Kettle</h1><p>This product is no longer available.</p>", "valid"),
        (f"<h1>This bridge has been rebuilt</h1>{PROSE}", "valid"),
        (f"<h1>This category is empty</h1>{CARDS}", "valid"),
    ],
)
def test_postings(content, outcome):
    assert verdict_on(framed(content), "/4417").outcome == outcome


def test_a_challenge_that_explains_itself_at_length():
    script = '<meta name="robots" content="noindex"><script src="/pow/solve.js"></script>'
    assert verdict_on(bare(f"<h1>Hetkinen vain</h1>{PROSE}{script}")).outcome == "blocked"
    heading = f"<h1>We are making sure that you are not a bot</h1>{PROSE}"
    assert verdict_on(bare(heading + script.replace("pow", "js"))).outcome == "blocked"
    assert verdict_on(framed(heading + script)).outcome == "valid"
