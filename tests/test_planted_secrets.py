"""Secrets are planted wherever a site or a user could put one. None may be written or sent on."""

import base64
import gzip
import subprocess
from urllib.parse import urlsplit

import duckdb
import pytest

from tests.support.models import KEY, Say
from tests.support.projects import read_jsonl, webmend, write
from tests.support.web import Reply
from webmend import secrets
from webmend.demo.designs import catalogue
from webmend.operate.backfill import backfill
from webmend.operate.scaffold import commit_files, init

PLACES = """header written_header cookie issued_cookie password start_query link_query link_path
redirect image proxy hidden_input meta_tag script escaped_script attribute jwt webhook""".split()  # noqa: SIM905
S = {place: f"planted{number:02}{place.replace('_', '')}x9" for number, place in enumerate(PLACES)}
BASIC = {
    f"{place} in base64": base64.b64encode(f"ann:{S[place]}".encode()).decode()
    for place in ("password", "proxy")
}
PLANTED = S | BASIC | {"model key": KEY}
NAMES = ["Oak stool", "Ash bench", "Elm table", "Fir shelf", "Yew chair", "Teak tray"]
CASE = "shop-product-1"

SITE = """
    start_urls: ['http://ann:${SHOP_PASSWORD}@HOST/?api_key=${SHOP_KEY}']
    proxy: ${SHOP_PROXY}
    headers: {X-Customer: '${SHOP_HEADER}', X-Api-Key: WRITTEN}
    cookies: {visitor: '${SHOP_COOKIE}'}
    politeness: {delay: 0, concurrency: 4, retries: 0}
    engines: [http]
    families: {product: {match: ^/p/}, listing: {match: ^/}}
"""
SELECTORS = {
    "selectors/shop/listing/v1.yaml": "layouts: [{follow: {products: //li/a/@href}}]",
    "selectors/shop/product/schema.yaml": """
        key: [name]
        fields: {name: {type: text}, price: {type: price}, link: {type: url}}
    """,
    "selectors/shop/product/v1.yaml": """
        layouts:
          - fields: {name: //h1, price: "//p[@class='price']", link: //main/a/@href}
    """,
    "repair/policy.yaml": """
        proposers: [model]
        webhooks: [{url: '${HOOK}'}, {url: '${HOOK}', style: slack}]
        thresholds: {unretrieved_share: 0.5}
    """,
}


class TalkativeShop:
    """It is reached as its own proxy, and repeats every header that it is sent."""

    price = '<p class="price">£{}.50</p>'

    def __call__(self, request):
        path = urlsplit(request.path).path.partition(";")[0]
        echo = f"<pre>{request.path} {request.headers}</pre>"
        headers = {"Set-Cookie": f"session={S['issued_cookie']}", "X-Echo": S["header"]}
        if path == "/robots.txt":
            return Reply("", 404)
        if path == "/p/broken":
            return Reply(self.page(f"<h1>Server error</h1>{echo}"), 500, headers)
        if path == "/p/moved":
            return Reply("", 302, {"Location": f"/p/0?signature={S['redirect']}"})
        main = self.listing() if path == "/" else self.product(int(path.removeprefix("/p/")))
        return Reply(self.page(main + echo), 200, headers)

    def listing(self):
        links = [f"/p/{n}?access_token={S['link_query']}" for n in (1, 2, 3)]
        links += [f"/p/4;jsessionid={S['link_path']}", "/p/5", "/p/moved", "/p/broken"]
        return "<h1>Furniture</h1>" + "".join(
            f'<li><a href="{to}">A piece</a></li>' for to in links
        )

    def product(self, number):
        photo = f'<img src="/img/{number}.jpg?w=80&amp;token={S["image"]}">'
        link = f'<a href="/manual/{number}">Manual</a>'
        return f"<h1>{NAMES[number]}</h1>{link}{photo}{self.price.format(20 + 7 * number)}"

    def page(self, main):
        return f"""<html lang="en-GB"><head><title>Shop</title>
        <meta name="csrf-token" content="{S["meta_tag"]}">
        <script>state = {{"apiKey": "{S["script"]}", "user": "eyJhbGciOiJI.{S["jwt"]}.c2ln"}};
        more = JSON.parse("{{\\"accessToken\\":\\"{S["escaped_script"]}\\"}}")</script></head>
        <body><main data-auth-token="{S["attribute"]}">{main}
        <p>{"Made by hand from timber that was felled nearby, and built to last. " * 4}</p>
        <form><input type="hidden" name="_token" value="{S["hidden_input"]}"></form>
        </main></body></html>"""


def unpacked(content):
    return (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content).decode("latin-1")


def files_in(root):
    for path in root.rglob("*"):
        if path.suffix == ".parquet":
            yield str(path), str(duckdb.execute("FROM read_parquet(?)", [str(path)]).fetchall())
        elif path.is_file():
            yield str(path), unpacked(path.read_bytes())


def git_objects(root):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    rest = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
    while rest:
        header, _, rest = rest.partition(b"\n")
        size = int(header.split()[2])
        yield f"git object {header.decode()}", unpacked(rest[:size])
        rest = rest[size + 1 :]


@pytest.mark.slow
def test_no_planted_secret_is_written_or_sent(tmp_path, serve, serve_model):
    shop = TalkativeShop()
    site, hook = serve({"*": shop}), serve({"*": "ok"})
    model = serve_model(Say({"answers": [{"target": "price", "xpath": "//b[@class='amount']"}]}))
    host = site.url.removeprefix("http://")
    environment = {
        "SHOP_PASSWORD": S["password"],
        "SHOP_KEY": S["start_query"],
        "SHOP_HEADER": S["header"],
        "SHOP_COOKIE": S["cookie"],
        "SHOP_PROXY": f"http://ann:{S['proxy']}@{host}",
        "HOOK": f"{hook.url}/{S['webhook']}",
    }
    project, texts = init(tmp_path), []
    site_file = SITE.replace("HOST", host).replace("WRITTEN", S["written_header"])
    write(tmp_path, SELECTORS | {"spiders/shop.yaml": site_file})
    users_own = project.site_path("shop").read_text()

    def run(line, expect=0):
        result = webmend(project, *line.split(), expect=expect, env=environment)
        texts.append((f"webmend {line}", result.stdout + result.stderr))

    run("crawl shop -o .webmend/first.jsonl")
    run("fixtures add shop")
    commit_files(project, "Add the shop", ".")
    shop.price = '<b class="amount">£{}.50</b>'
    run("crawl shop --json", expect=1)
    run("status", expect=1)
    run("repair")
    run(f"review show {CASE}")
    run(f"review approve {CASE}")
    run("rollout promote shop/product")
    run("backfill shop")
    run("export shop/product")
    run("doctor")
    run(f"fetch {site.url}/p/broken?token={S['link_query']} --json", expect=1)

    assert len(read_jsonl(project.state / "first.jsonl")) == len(NAMES)
    received = " ".join(f"{request.path} {request.headers}" for request in site.requests)
    for place in ("header", "written_header", "cookie", "issued_cookie", "link_query", *BASIC):
        assert PLANTED[place] in received, f"the site itself must get the {place}"
    assert model.requests
    assert hook.requests
    texts += [(r.path, r.body.decode()) for r in (*model.requests, *hook.requests)]
    texts += [*files_in(tmp_path), *git_objects(tmp_path)]
    leaks = {
        (place, where)
        for where, text in texts
        for place, secret in PLANTED.items()
        if secret in text and text != users_own
    }
    assert sorted(leaks) == []


def test_a_masked_value_is_never_recovered(staged, monkeypatch):
    shop, masked = staged("healthy"), next(p.name for p in catalogue(later=True) if p.in_stock)
    monkeypatch.setattr(secrets, "_known", {masked})
    shop.shop.design = "new"
    shop.crawl()
    old = shop.family.selectors.path(1).read_text()
    shop.family.selectors.path(2).write_text(old.replace("p[@class='price']", "strong"))
    names = [record["name"] for record in backfill(shop.project, "shop")]
    assert names
    assert not [name for name in names if name == masked or secrets.MASK in name]
