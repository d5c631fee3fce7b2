"""One catalogue, sold by shops that are built in different ways. Each returns a site's pages."""

import json
from urllib.parse import parse_qs

from tests.support.web import Reply

KINDS = {"chairs": "Chair", "tables": "Table", "lamps": "Lamp"}
WOODS = ["Oak", "Ash", "Elm", "Birch", "Walnut", "Maple", "Cherry", "Beech", "Larch", "Alder"]
PROSE = "<p>Every piece is made in our own workshop, oiled twice, and sent within a week.</p>"
SCHEMA = """key: [sku]
fields:
  sku: {type: text, description: The shop's article number}
  name: {type: text, description: The product's name}
  price: {type: price, description: What a buyer pays now}
  availability: {type: availability, description: Whether it can be ordered}
"""
FIELDS = ("sku", "name", "price", "availability")
PER_PAGE = 4


def catalogue(per_kind=7):
    return [
        {
            "id": (number := 100 + per_kind * k + w),
            "kind": kind,
            "slug": f"{wood}-{noun}".lower(),
            "sku": f"WM-{number * 7}",
            "name": f"{wood} {noun}",
            "price": f"{19 + number * 37 % 400}.{number * 13 % 100:02}",
            "was": f"{480 + number}.00" if number % 5 == 3 else None,
            "availability": "out_of_stock" if number % 6 == 1 else "in_stock",
        }
        for k, (kind, noun) in enumerate(KINDS.items())
        for w, wood in enumerate(WOODS[:per_kind])
    ]


PRODUCTS = catalogue()


def values(product):
    return {name: product[name] for name in FIELDS}


def as_json(data):
    return Reply(json.dumps(data), headers={"Content-Type": "application/json"})


def page(main, head="", menu=None):
    menu = [f"/c/{kind}" for kind in KINDS] if menu is None else menu
    links = "".join(f'<a href="{path}">{path.split("/")[-1].title()}</a> ' for path in menu)
    return f"""<!doctype html><html lang="en-GB"><head><title>Woodwork</title>{head}</head><body>
<header><a href="/">Woodwork</a><nav>{links}</nav><a href="/cart">Basket</a></header>
<main>{main}</main><footer><a href="/about">About us</a> Free delivery over £500.00</footer>
</body></html>"""


def shell(script, head=""):
    return f"""<!doctype html><html lang="en-GB"><head><title>Woodwork</title>{head}</head>
<body><div id="app"></div><script>{script}</script></body></html>"""


def stock(product):
    return "In stock" if product["availability"] == "in_stock" else "Sold out"


def price(product):
    if product["was"]:
        return f'<del class="was">£{product["was"]}</del> <b class="now">£{product["price"]}</b>'
    return f'<span class="amount">£{product["price"]}</span>'


def address(product):
    return f"/p/{product['slug']}"


def card(product, address=address):
    link = f'<a class="card" href="{address(product)}">{product["name"]}</a>'
    return f'<li class="item">{link} <span class="from">£{product["price"]}</span></li>'


def row(product, _=None):
    return f"""<li class="item"><h3>{product["name"]}</h3><code>{product["sku"]}</code>
<p class="price">{price(product)}</p><p class="stock">{stock(product)}</p></li>"""


def detail(product, address=address):
    others = [p for p in PRODUCTS if p["kind"] == product["kind"] and p is not product][:2]
    return f"""<article class="product"><h1>{product["name"]}</h1>
<p class="ref">Ref. <span class="sku">{product["sku"]}</span></p>
<p class="price">{price(product)}</p>
<p class="stock">{stock(product)}</p>{PROSE}</article>
<aside class="related"><h2>You may also like</h2>
<ul>{"".join(card(p, address) for p in others)}</ul></aside>"""


def chunks(products):
    return [products[start : start + PER_PAGE] for start in range(0, len(products), PER_PAGE)]


def listings(item=card, address=address, section="/c/", further="?page={}"):
    """A home page with a teaser, and categories with numbered pages and sorted views."""
    menu = [section + kind for kind in KINDS]
    teaser = "".join(item(product, address) for product in PRODUCTS[::9])
    pages = {
        "/": page(f'<h1>Welcome</h1>{PROSE}<ul class="grid">{teaser}</ul>', menu=menu),
        "/about": page(f"<h1>About us</h1>{PROSE * 3}", menu=menu),
    }
    for kind in KINDS:
        base, parts = section + kind, chunks([p for p in PRODUCTS if p["kind"] == kind])
        for number, part in enumerate(parts, 1):
            items = "".join(item(product, address) for product in part)
            pager = (
                f'<a href="{base}{further.format(1)}">1</a> <a href="{base}?sort=price">Sort</a>'
            )
            if number < len(parts):
                pager += f' <a rel="next" href="{base}{further.format(number + 1)}">Next</a>'
            main = (
                f'<h1>{kind}</h1>{PROSE}<ul class="grid">{items}</ul><p class="pager">{pager}</p>'
            )
            pages[base + further.format(number)] = page(main, menu=menu)
        pages[base] = pages[f"{base}?sort=price"] = pages[base + further.format(1)]
    return pages


def plain_shop():
    return listings() | {address(p): page(detail(p)) for p in PRODUCTS}


def flat_shop():
    """Products, categories and other pages all have addresses of one shape."""

    def bare(product):
        return f"/{product['slug']}"

    menu = [f"/{kind}" for kind in KINDS]
    products = {bare(p): page(detail(p, bare), menu=menu) for p in PRODUCTS}
    return listings(address=bare, section="/", further="/page/{}") | products


def rows_shop():
    return listings(row)


def linked_data(product):
    state = "InStock" if product["availability"] == "in_stock" else "OutOfStock"
    offer = {"@type": "Offer", "price": product["price"], "priceCurrency": "GBP"}
    thing = {
        "@type": "Product",
        "name": product["name"],
        "sku": product["sku"],
        "brand": {"@type": "Brand", "name": "Woodwork"},
        "offers": offer | {"availability": f"https://schema.org/{state}"},
    }
    graph = {"@context": "https://schema.org", "@graph": [{"@type": "WebSite", "name": "W"}, thing]}
    return f'<script type="application/ld+json">{json.dumps(graph)}</script>'


def json_ld_shop():
    return listings() | {address(p): page(detail(p), linked_data(p)) for p in PRODUCTS}


def sitemap_shop():
    """No page links to a product."""

    def sitemap(tag, entry, paths):
        def answer(request):
            host = request.headers["Host"]
            body = "".join(f"<{entry}><loc>http://{host}{path}</loc></{entry}>" for path in paths)
            xml = f'<{tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{body}</{tag}>'
            return Reply(xml, headers={"Content-Type": "application/xml"})

        return answer

    def robots(request):
        text = f"User-agent: *\nDisallow: /cart\nSitemap: http://{request.headers['Host']}/map.xml"
        return Reply(text, headers={"Content-Type": "text/plain"})

    products = {address(p): page(detail(p).partition("<aside")[0], menu=[]) for p in PRODUCTS}
    return products | {
        "/": page(f"<h1>Welcome</h1>{PROSE * 3}", menu=[]),
        "/about": page(f"<h1>About us</h1>{PROSE * 3}", menu=[]),
        "/robots.txt": robots,
        "/map.xml": sitemap("sitemapindex", "sitemap", ["/map-1.xml"]),
        "/map-1.xml": sitemap("urlset", "url", ["/", "/about", *products]),
    }


def record(product):
    """As a developer's API would name things."""
    return {
        "id": product["id"],
        "slug": product["slug"],
        "title": product["name"],
        "articleNo": product["sku"],
        "pricing": {"amount": round(float(product["price"]) * 100), "shipping": 495},
        "inStock": product["availability"] == "in_stock",
    }


SHOW = """app.innerHTML = `<main><h1>${p.title}</h1><p class="sku">${p.articleNo}</p>
<p class="price">£${(p.pricing.amount / 100).toFixed(2)}</p>
<p class="stock">${p.inStock ? "In stock" : "Sold out"}</p>PROSE</main>`""".replace(
    "PROSE", PROSE * 2
)
LINK = '`<li style="height:400px"><a href="/p/${p.slug}">${p.title}</a></li>`'


def app_state_shop():
    def product_page(product):
        state = {"product": record(product), "related": [record(p) for p in PRODUCTS[:2]]}
        head = f"<script>window.__STATE__ = {json.dumps(state)};</script>"
        return shell(f"const p = __STATE__.product; {SHOW}", head)

    return listings() | {address(p): product_page(p) for p in PRODUCTS}


def feed():
    parts = chunks(PRODUCTS)
    return {
        f"/api/products?page={number}": as_json(
            {"items": [record(p) for p in part], "page": number, "pages": len(parts)}
        )
        for number, part in enumerate(parts, 1)
    }


def fed_listing(item):
    script = f"""const n = +(new URLSearchParams(location.search).get("page") || 1);
fetch("/api/products?page=" + n).then(r => r.json()).then(d => app.innerHTML =
`<main><h1>All products</h1>{PROSE * 2}<ul>${{d.items.map(p => {item}).join("")}}</ul>` +
(n < d.pages ? `<a rel="next" href="/?page=${{n + 1}}">Next</a>` : "") + "</main>")"""
    return feed() | dict.fromkeys(["/", *(f"/?page={n}" for n in range(1, 9))], shell(script))


def api_shop():
    script = f"""fetch("/api/products/" + location.pathname.split("/")[2])
.then(r => r.json()).then(p => {{ {SHOW} }})"""
    calls = {f"/api/products/{p['slug']}": as_json(record(p)) for p in PRODUCTS}
    return fed_listing(LINK) | calls | {address(p): shell(script) for p in PRODUCTS}


def api_rows_shop():
    return fed_listing("`<li><b>${p.title}</b> ${p.articleNo} £${p.pricing.amount / 100}</li>`")


def rendered_shop(products=PRODUCTS[:6], head=""):
    """The data is in the script, and in no form that a selector could read."""

    def product_page(product):
        hidden = json.dumps(record(product)).encode().hex()
        decode = f"""decodeURIComponent("{hidden}".replace(/../g, "%$&"))"""
        return shell(f"const p = JSON.parse({decode}); {SHOW}", head)

    home = page(f"<h1>All</h1>{PROSE}<ul>{''.join(map(card, products))}</ul>", menu=[])
    return {"/": home} | {address(p): product_page(p) for p in products}


def scrolling_shop(button=False):
    """The server sends the first few products, and a script the rest, as fragments of HTML."""
    parts = [
        "".join(map(card, part)).replace("<li", '<li style="height:400px"')
        for part in (PRODUCTS[:8], PRODUCTS[8:16], PRODUCTS[16:])
    ]
    load = """n < 3 && !busy && (busy = true) && fetch("/more/" + n++).then(r => r.text()).then(
html => { grid.insertAdjacentHTML("beforeend", html); busy = false; more.hidden = n > 2 })"""
    trigger = "more.onclick" if button else "onscroll"
    more = '<button id="more">Load more</button>' if button else '<i id="more"></i>'
    script = f"<script>let n = 1, busy; {trigger} = () => {load}</script>"
    home = page(f'<h1>All</h1>{PROSE}<ul id="grid">{parts[0]}</ul>{more}{script}', menu=[])
    products = {address(p): page(detail(p).partition("<aside")[0], menu=[]) for p in PRODUCTS}
    return products | {"/": home, "/more/1": parts[1], "/more/2": parts[2]}


def guarded(pages, admits, wall):
    def guard(content):
        return lambda request: content if admits(request) else wall

    return {path: guard(content) for path, content in pages.items()}


def behind_consent(pages, scripted=True):
    button = """<button onclick="document.cookie='consent=yes; path=/'; location.reload()">"""
    button = button if scripted else '<form method="post" action="/consent"><button>'
    wall = f"""<html><head><title>Your privacy</title></head><body><h1>We value your privacy</h1>
<p>We use cookies. Please accept cookies to continue.</p>
{button}Accept all</button></body></html>"""

    def accept(request):
        headers = {"Set-Cookie": "consent=yes; Path=/", "Location": request.headers["Referer"]}
        return Reply("", 303, headers)

    admitted = guarded(pages, lambda r: "consent=yes" in r.headers.get("Cookie", ""), wall)
    return admitted | {"/consent": accept}


USER, PASSWORD = "buyer@example.com", "correct horse+staple"


def behind_login(pages, lifetime=1000):
    """A session is good for `lifetime` pages. Every page greets its user."""
    sessions = {}
    form = """<html><head><title>Sign in</title></head><body><h1>Sign in</h1>
<form method="post" action="/login"><input type="hidden" name="csrf" value="abcdef123">
<input type="email" name="email"><input type="password" name="password"><button>Sign in</button>
</form></body></html>"""

    def log_in(request):
        sent = {name: value for name, [value] in parse_qs(request.body.decode()).items()}
        if sent != {"csrf": "abcdef123", "email": USER, "password": PASSWORD}:
            return form
        sessions[cookie := f"sid={len(sessions)}"] = lifetime
        return Reply("", 303, {"Set-Cookie": f"{cookie}; Path=/", "Location": "/"})

    def admits(request):
        cookie = request.headers.get("Cookie")
        if cookie in sessions:
            sessions[cookie] -= 1
        return sessions.get(cookie, -1) >= 0

    greeting = f'{USER} <a href="/logout">Log out</a></header>'
    greeted = {path: html.replace("</header>", greeting) for path, html in pages.items()}
    return guarded(greeted, admits, Reply("", 302, {"Location": "/login"})) | {"/login": log_in}
