"""Visiting the results: what counts as found, the budget, politeness and the guard."""

import shlex
import time

import pytest

from tests.support import shops
from tests.support.projects import write
from tests.support.web import Reply
from webmend.discover.names import free_name
from webmend.errors import UsageError
from webmend.page.limits import MAX_MATCHES

CHAIR = shops.PRODUCTS[0]
ESSAY = f"""<h1>How to read a price tag</h1><p>Every SKU has a name, a price and an availability.
A chair may cost £120.00.</p><h2>SKU</h2><p>A shop gives one to each chair.</p>{shops.PROSE}"""


def product(**changed):
    return shops.page(shops.PROSE * 3, shops.linked_data(CHAIR | changed), menu=[])


def host(site):
    return site.url.removeprefix("http://")


def pages_of(site):
    return [path for path in site.paths if path != "/robots.txt"]


def test_sites_are_ranked_by_values_and_not_by_words(discovered, serve):
    essay = serve({"/": shops.page(ESSAY, menu=[])})
    plain, linked = serve(shops.plain_shop()), serve(shops.json_ld_shop())
    found = discovered(essay.url, f"{plain.url}/c/chairs", linked.url).summary()
    best, second = found["sites"]
    assert best["values"] == shops.values(CHAIR)
    assert (best["guessed"], best["sample_url"]) == ([], f"{linked.url}/p/oak-chair")
    assert shlex.split(best["command"])[3:5] == [f"{linked.url}/", "--schema"]
    assert "--examples" not in best["command"]
    assert pages_of(linked) == ["/", "/p/oak-chair"]
    assert second["values"].items() <= shops.values(CHAIR).items()
    assert second["guessed"] == list(second["values"])
    assert "--examples" in second["command"]
    assert found["others"] == [
        {"url": f"{essay.url}/", "reason": "no record with these fields was found"}
    ]


def test_a_value_that_fails_its_check_is_not_found(discovered, serve):
    asking, priced = serve({"/": product(price="Call us")}), serve({"/": product()})
    best, second = discovered(asking.url, priced.url).summary()["sites"]
    assert (best["url"], best["missing"]) == (f"{priced.url}/", [])
    assert second["missing"] == ["price"]
    assert "--examples" in second["command"]


def test_column_heads_and_labels_count_as_guesses(discovered, serve, project):
    fields = "{title: {type: text}, employer: {type: text}, closing_date: {type: date}}"
    write(project.root, {"schema.yaml": f"fields: {fields}"})
    rows = "".join(
        f"<tr><td>{job}</td><td>{job}s Ltd</td><td>0{day}/04/2026</td></tr>"
        for day, job in enumerate(["Joiner", "Turner", "Sawyer"], 3)
    )
    heads = "<tr><th>Title</th><th>Employer</th><th>Closing date</th></tr>"
    facts = "<dl><dt>Employer</dt><dd>Acme</dd><dt>Closing date</dt><dd>3 May 2026</dd></dl>"
    sites = [
        serve({"/": shops.page(f"<h1>Work</h1>{main}{shops.PROSE}", menu=[])})
        for main in (facts, f"<table>{heads}{rows}</table>")
    ]
    assert [one["values"] for one in discovered(*(s.url for s in sites)).summary()["sites"]] == [
        {"title": "Joiner", "employer": "Joiners Ltd", "closing_date": "2026-04-03"},
        {"employer": "Acme", "closing_date": "2026-05-03"},
    ]


def test_the_budget_of_pages_holds(discovered, serve):
    sites = [serve(shops.plain_shop()) for _ in range(3)]
    found = discovered(*(site.url for site in sites), max_pages=2).summary()
    assert list(map(pages_of, sites)) == [["/"], ["/"], []]
    assert (found["pages"], found["others"][-1]["reason"]) == (2, "the page budget was used up")


def test_robots_txt_and_the_delay_are_obeyed(discovered, serve):
    closed = serve({"/": product(), "/robots.txt": "User-agent: *\nDisallow: /"})
    times, pages = [], shops.json_ld_shop()
    timed = {"*": lambda request: times.append(time.monotonic()) or pages[request.path]}
    found = discovered(closed.url, serve(timed | {"/robots.txt": ""}).url, delay=0.5).summary()
    assert closed.paths == ["/robots.txt"]
    assert "robots.txt disallows it" in found["others"][0]["reason"]
    assert times[1] - times[0] > 0.45


def test_a_private_address_gets_no_request_however_it_is_reached(discovered, serve):
    private = serve({"*": product()})
    port = private.server.server_port
    redirecting = serve({"*": Reply("", 302, {"Location": private.url})})
    linking = serve({"/": shops.page(shops.PROSE * 3, menu=[private.url])})
    spellings = [private.url, f"http://localhost:{port}/", f"http://2130706433:{port}/"]
    found = discovered(
        *spellings, redirecting.url, linking.url, allowed=[host(redirecting), host(linking)]
    ).summary()
    assert private.requests == []
    assert found["sites"] == []
    assert sum("loopback address" in one["reason"] for one in found["others"]) >= 3


def test_values_belong_to_the_host_that_gave_them(discovered, serve):
    shop = serve({"/": product()})
    moved = serve({"/": Reply("", 301, {"Location": shop.url})})
    away = Reply("", 302, {"Location": shop.url})
    referring = serve({"/": shops.page(shops.PROSE * 3, menu=["/go"]), "/go": away})
    found = discovered(referring.url, moved.url, shop.url).summary()
    assert [site["url"] for site in found["sites"]] == [f"{shop.url}/"]
    assert [site["url"] for site in found["others"]] == [f"{referring.url}/"]


def test_text_from_results_stays_text(discovered, serve):
    shop = serve({"*": product(name="Oak\x9b2J\u202e\nChair"), "/robots.txt": ""})
    unusable = ["javascript:alert(1)", "http://", "http://[", f"{shop.url}/?access_token=abcdefgh"]
    found = discovered(*unusable, f"{shop.url}/a;$(id)&'b\x1b?c=${{HOME}}").summary()
    [site] = found["sites"]
    assert found["others"] == []
    assert shlex.split(site["command"])[3] == site["url"]
    assert shlex.quote(site["url"]) in site["command"]
    assert "${" not in site["url"]
    assert (site["command"] + site["values"]["name"]).isprintable()


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/pdf", b"%PDF-1.4 cut short"),
        ("image/png", b"\x89PNG\r\n\x1a\n" + bytes(500)),
        ("application/json", b'{"a": ' * 2000 + b"1" + b"}" * 2000),
        ("application/xml", b"<feed>" + b"<entry><a href='/x'>1</a></entry>" * 3 + b"</feed>"),
        ("text/html", shops.page(shops.PROSE * 3 + "<a href=/>.</a>" * (MAX_MATCHES + 1)).encode()),
        ("text/csv", b'a,b\n1,"2\n'),
        ("text/html", shops.page(shops.PROSE + "<p><b>£1</b></p>" * 300).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_odd_result_stops_no_other(discovered, serve, content_type, body):
    odd = serve({"/": Reply(body, headers={"Content-Type": content_type})})
    shop = serve({"/": product()})
    assert [site.found.url for site in discovered(odd.url, shop.url).sites] == [f"{shop.url}/"]


def test_a_name_is_safe_and_free():
    assert free_name("shop.example:8080", set()) == "shop-example-8080"
    assert free_name("-shop..example", {"Shop-Example", "shop-example-2"}) == "shop-example-3"


def test_a_site_of_the_project_is_recognised_and_anothers_name_is_left_to_it(
    discovered, serve, project
):
    ours, new = serve({"/": product()}), serve({"/": product()})
    name = free_name(host(new), set())
    site = f"{{start_urls: ['{ours.url}/'], families: {{page: {{match: ^/}}}}}}"
    write(project.root, {f"spiders/{name}.yaml": site})
    first, second = discovered(ours.url, new.url).summary()["sites"]
    assert (first["site"], first["known"], first["command"]) == (name, True, None)
    assert second["site"] == f"{name}-2"


def test_what_would_spoil_the_dataset_is_refused_before_the_search(discovered, serve, project):
    shop = serve()
    write(project.root, {"datasets/oak-chairs.yaml": "sources: [a/b]"})
    with pytest.raises(UsageError, match="--dataset NAME"):
        discovered(shop.url, scout=1)
    with pytest.raises(UsageError, match="cannot be a name"):
        discovered(shop.url, scout=1, dataset="../up")
    write(project.root, {"schema.yaml": shops.SCHEMA.replace("key: [sku]", "")})
    with pytest.raises(UsageError, match="has no key"):
        discovered(shop.url, scout=1)
    assert shop.requests == []
