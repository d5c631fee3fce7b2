"""Failures that come with status 200."""

import pytest

from tests.support.responses import (
    BANNER,
    CARDS,
    KETTLE,
    PASSWORD,
    PROSE,
    bare,
    framed,
    in_divs,
    verdict_on,
)

BUNDLE = '<script src="/app.js"></script>'
PLAIN_CARDS = '<div><a href="/p/1">Birch Teapot</a> <b>£24.00</b></div>' * 4
WHOLE = framed(KETTLE + PROSE)

BLOCKED = [
    bare("<h1>Hold on</h1><p>We want to be sure that you are a real person.</p>"),
    bare("<h1>Security check</h1><p>Slide the piece into the gap.</p>"),
    bare("<p>Enable JavaScript and cookies to continue</p>" + BUNDLE, "Just a moment..."),
    bare("<h1>Access Denied</h1>You don't have permission to access this server."),
    bare("<h1>Sorry</h1><p>Our systems think you might be a bot.</p>"),
    bare("<h1>Hold tight</h1><p>We are checking that the connection is secure.</p>" + BUNDLE),
    bare("<h1>We are very busy</h1><p>Your place in line is 812. Keep this tab open.</p>"),
    bare("<h1>Einen Moment bitte</h1><p>Bitte bestätigen Sie, dass Sie kein Roboter sind.</p>"),
    bare("<h1>Vérification</h1><p>Merci de confirmer que vous êtes bien un humain.</p>"),
    bare("<h1>Un momento</h1><p>Confirma que no eres un robot.</p>"),
    bare("<h1>Even geduld</h1><p>We controleren je browser.</p>"),
    bare("<h1>確認</h1><p>あなたがロボットではないことを確認します。</p>"),
    bare('<h1>Bíddu aðeins</h1><form><div class="h-captcha"></div></form>'),
    bare('<h1>Bíddu aðeins</h1><script src="/cdn-cgi/challenge-platform/h/b/run.js"></script>'),
    bare('<iframe src="https://geo.captcha-delivery.example/captcha/"></iframe>'),
    bare("<script>document.cookie='pass=1';location.reload()</script>"),
    bare("<h1>Pardon Our Interruption</h1>" + PROSE),
    bare("<h1>Sorry, you have been blocked</h1>" + PROSE, "Attention Required! | CDN"),
    bare("<h1>shop.example</h1><p>Verify you are human to go on.</p>" + PROSE, "Just a moment..."),
    framed("<h1>Before you go on</h1><p>Please complete the check to prove you're human.</p>"),
    framed(f"<h1>Are you a robot?</h1><p>Tick the box.</p>{CARDS}", "Alder Kettle | Fernwick"),
    framed("<h1>Alder Kettle</h1><p>Verify you are human to see this product.</p>"),
    in_divs("<h2>Unusual traffic</h2><p>Type the characters in the picture.</p>"),
    "Access denied",
    {"error": "bot_detected"},
    {"url": "https://geo.captcha-delivery.example/captcha/?cid=1"},
    {"challenge": {"type": "proof-of-work", "token": "abc"}},
    {"blocked": True, "reference": "7F2A"},
]
EMPTY_SHELL = [
    "",
    bare(""),
    bare("<app-root></app-root>" + BUNDLE),
    bare('<div id="x7"></div>' + BUNDLE, "Alder Kettle | Fernwick"),
    bare("<div>Loading…</div>" + BUNDLE),
    bare('<div id="root"></div><p>You need to enable JavaScript to run this app.</p>' + BUNDLE),
    bare('<div id="root"></div>' + BANNER + BUNDLE),
    bare(
        '<div id="__next"></div><script id="__NEXT_DATA__" type="application/json">'
        '{"props":{"pageProps":{}},"page":"/p/[slug]","query":{"slug":"alder-kettle-4417"},'
        '"buildId":"a1"}</script>'
    ),
    bare(
        '<div id="app"></div><script>window.CONFIG={"name":"Fernwick","description":"Household '
        'goods","currency":"GBP","api":"/api","freeDeliveryAmount":60}</script>' + BUNDLE
    ),
    bare(
        '<div id="app"></div><script type="application/ld+json">{"@type":"Organization",'
        '"name":"Fernwick","description":"Household goods"}</script>' + BUNDLE
    ),
    bare(
        '<div id="app"></div><script>fetch("/api").then(r=>r.json()).then(p=>show('
        "{name:p.name,price:p.v1}))</script>"
    ),
    framed(""),
    framed('<div id="product" data-id="4417"></div>'),
    framed("<h1>{{ product.name }}</h1><p>{{ product.price | money }}</p>" + PROSE),
    framed("<h1>Alder Kettle</h1><p class=price>£{{ price }}</p><button>Add to basket</button>"),
    framed("<h1>%%NAME%%</h1><p>%%PRICE%%</p>"),
    framed('<h1 v-text="name"></h1><p v-text="price"></p><button>Add to basket</button>'),
    framed('<h1></h1><p class="price"></p><p class="stock"></p><button>Add to basket</button>'),
    framed('<h1>Alder Kettle</h1><div class="skeleton"></div><div class="skeleton"></div>'),
    framed('<div class="ph ph-title"></div><div class="ph ph-photo"></div>'),
    framed("<p>Wird geladen …</p>"),
    framed('<div role="progressbar"></div><p>Bíddu aðeins</p>'),
    framed(f'<div class="product" aria-busy="true"></div><h2>You may also like</h2>{CARDS}'),
    framed(f'<div class="skeleton"></div><section><h2>Delivery</h2>{PROSE}</section>'),
    in_divs('<div id="app"></div>' + BUNDLE),
    in_divs('<div class="spinner"></div>Loading…' + BUNDLE),
]
NOT_FOUND = [
    bare("<h1>404</h1>"),
    bare("<h1>Oops!</h1>", "Page not found | Fernwick"),
    framed("<h1>Oops</h1><p>We can't seem to find what you were after.</p>" + CARDS),
    framed("<h1>Nothing on this shelf</h1><p>The link may be old, or the page moved.</p>" + CARDS),
    framed("<h1>Sorry</h1><p>This product is no longer in our catalogue.</p>" + CARDS),
    framed("<h1>Well, this is awkward</h1><p>This item has been removed.</p>" + CARDS),
    framed("<h1>This product is no longer available</h1>" + CARDS),
    framed("<h1>Product not found</h1>" + PLAIN_CARDS),
    framed("<h1>Page not found</h1><p>Have this on us:</p><p>£5 off</p>"),
    framed("<h1>Page not found</h1>" + PROSE),
    framed("<h1>Product not found</h1>" + PROSE),
    framed("<h1>Lost?</h1><p>The page you asked for does not exist.</p><h2>News</h2>" + PROSE),
    framed("<h1>Hoppla</h1><p>Diese Seite gibt es leider nicht mehr.</p>" + CARDS),
    framed("<h1>Schade</h1><p>Der Artikel konnte leider nicht gefunden werden.</p>" + CARDS),
    framed("<h1>Oups</h1><p>La page que vous cherchez n’existe plus.</p>" + CARDS),
    framed("<h1>Vaya</h1><p>No hemos podido encontrar esa página.</p>" + CARDS),
    framed("<h1>Pagina non trovata</h1>" + CARDS),
    framed("<h1>Oeps</h1><p>We kunnen deze pagina niet vinden.</p>" + CARDS),
    framed("<h1>Ups</h1><p>Nie znaleźliśmy tej strony.</p>" + CARDS),
    framed("<h1>Hoppsan</h1><p>Sidan kunde inte hittas.</p>" + CARDS),
    framed("<h1>お探しのページは見つかりませんでした</h1>" + CARDS),
    framed("<h1>Страница не найдена</h1>"),
    framed('<div class="error-404"><h1>Úps</h1><p>Síðan fannst ekki.</p></div>'),
    framed("<p>404</p><h1>Úps</h1><p>Síðan fannst ekki.</p>"),
    in_divs("<h2>Sorry</h2><p>That page could not be found.</p>"),
    in_divs("<b>Sorry, that page could not be found.</b>"),
    bare("<h1>Fernwick</h1><div><h2>Page not found</h2><p>Try the search.</p></div>"),
    {"error": {"code": 404}},
    {"data": {"product": None}, "errors": [{"message": "Product not found"}]},
    {"detail": "Not found."},
    {"error": "not_found", "id": 4417},
]
LOGIN_WALL = [
    framed(f"<h1>Welcome back</h1>{PASSWORD}"),
    framed(f"<h1>Skráðu þig inn</h1>{PASSWORD}"),
    framed(f"<h1>Sign in</h1>{PASSWORD}<h2>Why join?</h2>{PROSE}"),
    framed(f"<h1>Trade customers</h1><p>Membership is free.</p>{PASSWORD}{CARDS}"),
    framed('<h1>Members only</h1><a href="/login">Sign in</a>'),
    framed('<h1>Alder Kettle</h1><p>Please log in to view this product.</p><a href="/in">Go</a>'),
    framed("<h1>Anmelden</h1><form><input type=email><button>Weiter</button></form>"),
    framed("<p>Your session has expired.</p>"),
    framed("", after=f"<dialog open>{PASSWORD}</dialog>"),
    in_divs(f"<h2>Connexion</h2>{PASSWORD}"),
    {"error": "invalid_token"},
    {"errors": [{"message": "Not authenticated"}], "data": None},
    {"authenticated": False, "login_url": "/login", "items": []},
    {"success": False, "code": 401},
    {"items": [], "error": "Sitzung abgelaufen"},
]
CONSENT_WALL = [
    bare(BANNER),
    framed(BANNER),
    framed("", after=BANNER),
    bare("<h1>Before you continue</h1><p>We use cookies.</p><a href=/ok>I agree</a>"),
    bare("<h1>Your choice</h1><p>May we use cookies?</p><button>Yes</button><button>No</button>"),
    bare("<h1>Wir schätzen Ihre Privatsphäre</h1><button>Alle akzeptieren</button>"),
    bare(
        "<h1>Bienvenue</h1><p>Nos partenaires utilisent des cookies.</p><button>Accepter</button>"
    ),
    bare(f"<h1>We value your privacy</h1>{PROSE}<button>Accept all</button>", "Fernwick"),
    bare(
        "<h1>Weiter mit Werbung</h1><p>Wir nutzen Cookies und Tracking.</p>"
        "<button>Zustimmen</button><h2>Ohne Werbung</h2><p>2,99 €</p>"
    ),
    bare('<div class="consent"><h1>Cookies</h1><button>Accept</button></div>'),
    in_divs("<h2>Cookies</h2><p>Choose first.</p><input type=submit value='Accept cookies'>"),
]
SERVER_ERROR = [
    bare("<h1>We'll be back soon</h1><p>We are updating the shop.</p>"),
    bare("<h1>500</h1><p>Úps.</p>"),
    bare("<h1>Error establishing a database connection</h1>"),
    bare("<b>Fatal error</b>: Uncaught PDOException in /var/www/index.php"),
    framed("<h1>Sorry</h1><p>Something went wrong on our side.</p>" + CARDS),
    framed("<h1>Wartungsarbeiten</h1><p>Wir sind bald wieder da.</p>"),
    framed("<h1>Oups</h1><p>Une erreur est survenue.</p>"),
    framed("<h1>Temporarily unavailable</h1><p>Please try again in a few minutes.</p>"),
    "upstream connect error or disconnect/reset before headers",
    {"status": 500, "error": "boom"},
    {"error": "Internal Server Error", "reference": "7F2A"},
]
RATE_LIMITED = [
    bare("<h1>Too many requests</h1>"),
    bare("<h1>Slow down</h1><p>Try again in two minutes.</p>"),
    framed("<h1>Zu viele Anfragen</h1>"),
    {"error": "rate_limit_exceeded", "retry_after": 30},
]
TRUNCATED = [
    WHOLE[: WHOLE.index("2.50")],
    WHOLE[: WHOLE.index('ice">')],
    WHOLE[: WHOLE.index("</main>")],
    WHOLE[: WHOLE.index("<body>")],
    "<!doctype html><html><body><h1>Alder Kettle</h1><p class=price>£4",
    in_divs(KETTLE).partition("<p>In stock")[0],
    '<html><body><div id="app"></div><script>window.STATE={"name":"Kettle","price":4',
    '{"items": [{"sku": "4417", "price": 4',
    '<?xml version="1.0"?><urlset><url><loc>/p/1</loc></url>',
    b"%PDF-1.4\n1 0 obj",
]
FAILURES = {
    "blocked": BLOCKED,
    "empty_shell": EMPTY_SHELL,
    "not_found": NOT_FOUND,
    "login_wall": LOGIN_WALL,
    "consent_wall": CONSENT_WALL,
    "server_error": SERVER_ERROR,
    "rate_limited": RATE_LIMITED,
    "truncated": TRUNCATED,
    "unknown": [{"success": False, "error": "E1042"}],
}


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        pytest.param(body, outcome, id=f"{outcome}-{number}")
        for outcome, bodies in FAILURES.items()
        for number, body in enumerate(bodies)
    ],
)
def test_the_content_gives_a_failure_away(body, outcome):
    verdict = verdict_on(body)
    assert verdict.outcome == outcome, verdict.reason


@pytest.mark.parametrize(
    ("status", "headers", "body", "outcome"),
    [
        (404, {}, WHOLE, "not_found"),
        (410, {}, "", "not_found"),
        (401, {}, "", "login_wall"),
        (403, {}, "", "blocked"),
        (403, {}, LOGIN_WALL[0], "login_wall"),
        (403, {}, {"error": "quota exceeded"}, "rate_limited"),
        (429, {}, BLOCKED[0], "rate_limited"),
        (500, {}, WHOLE, "server_error"),
        (503, {}, BLOCKED[2], "blocked"),
        (503, {"Retry-After": "5"}, "Please wait", "server_error"),
        (502, {}, bare("<h1>Bad gateway</h1><p>Ray ID: 7f2a</p>"), "server_error"),
        (202, {"x-amzn-waf-action": "challenge"}, "", "blocked"),
        (400, {}, "", "unknown"),
        (200, {"Content-Length": "9000"}, "<h1>Mug</h1><p>£4", "truncated"),
    ],
)
def test_the_status_and_the_content_decide_together(status, headers, body, outcome):
    assert verdict_on(body, status=status, headers=headers).outcome == outcome


def test_a_page_where_json_was_asked_for_is_no_answer():
    page = bare("<h1>Bíddu aðeins</h1><p>Þetta tekur stutta stund.</p>" + BUNDLE)
    assert verdict_on(page, "/api/products/4417.json").outcome == "blocked"


@pytest.mark.parametrize(
    "body", ["<div>" * 20_000, "<p>" + "404 " * 100_000, "[" * 100_000, b"\xff\x00" * 9000, "<"]
)
def test_a_monstrous_body_gets_a_verdict(body):
    assert verdict_on(body).reason
