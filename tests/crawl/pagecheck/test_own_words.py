"""Notices that use no stock phrase, and short good pages that use one."""

import pytest

from tests.support.responses import CARDS, PRODUCT_URL, bare, framed, verdict_on

BUNDLE = '<script src="/static/x.js"></script>'
ABOUT = "<h2>About</h2><p>A stovetop kettle in brushed steel with a beech handle.</p>"
PAGES = {
    "blocked": [
        bare(
            "<h1>Help us keep the shop safe</h1><p>Drag the slider to the right to continue.</p>"
            "<div id=slider></div>" + BUNDLE,
            "Verification",
        ),
        bare("<h1>One last step</h1><p>Select every picture that shows a bicycle.</p>" + BUNDLE),
        bare(
            "<h1>Checking that you're not automated</h1><p>This will only take a moment.</p>"
            + BUNDLE
        ),
        bare(
            "<h1>Request refused</h1><p>Our security service stopped this request. Reference "
            "18.2f.</p>"
        ),
        bare(
            "<h1>Please stand by</h1><p>Your browser will be redirected shortly. Allow up to 5 "
            "seconds.</p>" + BUNDLE
        ),
        bare(
            "<h1>Kurze Prüfung</h1><p>Ihre Anfragen wirken automatisiert. Halten Sie die Taste "
            "gedrückt.</p>" + BUNDLE
        ),
        bare(
            "<h1>Zugriff vorübergehend eingeschränkt</h1><p>Wir haben verdächtige Aktivitäten "
            "festgestellt.</p>"
        ),
        bare(
            "<h1>Une petite vérification</h1><p>Votre trafic semble automatisé. Maintenez le "
            "bouton enfoncé.</p>" + BUNDLE
        ),
        bare(
            "<h1>Comprobación rápida</h1><p>Mantén pulsado el botón para demostrar que eres una "
            "persona.</p>" + BUNDLE
        ),
        bare(
            "<h1>Thanks for your patience</h1><p>Estimated wait: 6 minutes. We will let you in "
            "when it is your turn.</p>"
        ),
        bare("<h1>Sorry</h1><p>We don't serve visitors from your location.</p>"),
        bare("<h1>Robot Check</h1><p>Enter the code below</p><img src=/c.jpg><input name=c>"),
    ],
    "not_found": [
        framed(
            "<h1>This shelf is bare</h1><p>Whatever was here isn't any more.</p>" + CARDS,
            "Not found | Fernwick",
        ),
        framed("<h1>You seem to be lost</h1><p>There's no page at this address.</p>" + CARDS),
        framed("<h1>Gone fishing</h1><p>We no longer sell this item.</p>" + CARDS),
        framed("<h1>Dead end</h1><p>That link is broken or out of date.</p>" + CARDS),
        framed(
            "<h1>Hier ist nichts</h1><p>Die gesuchte Seite wurde verschoben oder gelöscht.</p>"
            + CARDS
        ),
        framed("<h1>Dieses Produkt gibt es nicht mehr</h1>" + CARDS),
        framed("<h1>Ce produit n'est plus disponible</h1>" + CARDS),
        framed("<h1>Lo sentimos</h1><p>La página que buscas ya no existe.</p>" + CARDS),
        framed("<h1>No such product</h1>"),
        framed(
            "<h1>Sorry, we couldn't find that page</h1><p>Try searching, or browse our "
            "products.</p><form><input name=q></form>" + CARDS
        ),
        framed("<h2>Error 404</h2><p>Try the search.</p>"),
    ],
    "empty_shell": [
        framed('<product-page sku="4417"></product-page>'),
        framed('<h1>Alder Kettle</h1><p class="price">Loading price…</p><p class="stock"></p>'),
        framed('<h1>Product</h1><div data-src="/api/p/4417"></div>'),
        bare('<div id="root"><svg class="spin"></svg></div>' + BUNDLE),
        bare(
            '<div id="root"></div><script>window.__INITIAL_STATE__={"product":null,'
            '"user":{"id":null,"name":"guest"},"cart":{"items":[],"totalPrice":0}}</script>'
            + BUNDLE
        ),
        bare(
            '<div id="root"></div><script>window.dataLayer=[{"page_title":"Kettle",'
            '"site_id":4}]</script>' + BUNDLE
        ),
        bare('<header><h1>Fernwick</h1></header><div id="view"></div><footer>©</footer>' + BUNDLE),
        bare(
            "<h1>JavaScript is required</h1><p>This shop does not work without JavaScript. "
            "Please switch it on in the settings of your browser, and then load this page again "
            "to go on shopping.</p><div id=app></div>" + BUNDLE
        ),
        framed("<h1>{product.name}</h1><p>{product.price}</p>"),
        framed("<h1>undefined</h1><p>£NaN</p>"),
    ],
    "login_wall": [
        framed(
            "<h1>This area is for trade customers</h1><p>Sign in or apply for an account.</p><a "
            "href=/login>Sign in</a>"
        ),
        framed(
            "<h1>Subscribe to keep reading</h1><p>Already a subscriber? <a href=/l>Log in</a></p>"
        ),
        framed("<h1>Bitte einloggen</h1><p>Nur für Kunden.</p>"),
        framed(
            "<h1>Who are you?</h1><p>Enter your email and we'll send a sign-in link.</p><form "
            "action=/login><input type=email></form>"
        ),
        {"status": "error", "message": "Please log in"},
        {"error": "auth_required"},
        {"redirect": "/account/login"},
    ],
    "consent_wall": [
        bare(
            "<h1>A quick choice</h1><p>We and 41 vendors store and access information on your "
            "device.</p><button>Agree and continue</button>"
        ),
        framed(
            "<h1>Cookies op Fernwick</h1><p>Wij gebruiken cookies.</p><button>Ja, prima</button>"
        ),
        bare(
            "<h1>Cookies required</h1><p>You must accept cookies to view this site.</p><form>"
            "<button>Continue</button></form>"
        ),
    ],
    "server_error": [
        framed(
            "<h1>That didn't work</h1><p>We hit a snag loading this page. Our team has been "
            "told.</p>"
        ),
        bare("<h1>Error</h1><p>The request could not be processed.</p>"),
        bare("<h1>Störung</h1><p>Der Shop ist vorübergehend nicht erreichbar.</p>"),
        framed("<h1>Oops</h1><p>We're having trouble right now. Please try again.</p>"),
    ],
    "rate_limited": [bare("<h1>Easy there</h1><p>You're browsing too fast. Wait a minute.</p>")],
    "valid": [
        framed("<h1>Loading Ramp</h1><p>Aluminium, 2 m.</p>"),
        framed(
            "<h1>Fidget Spinner</h1><div class='spinner-photo'><img src=a.jpg></div><p "
            "class=price>4.50</p>"
        ),
        framed("<h1>Skeleton Key</h1><p>Sold out</p>"),
        framed("<h1>Waiting Room Chair</h1><p>Price on request</p>" + ABOUT),
        framed("<h1>Peugeot 404</h1><p>A saloon built from 1960.</p>"),
        framed("<h1>Lost and Not Found</h1><p>by A. Writer</p><p>$12</p>"),
        framed("<h1>Kitchen</h1>" + CARDS + "<div class=spinner>Loading more…</div>"),
        framed("<h1>Kitchen</h1><p>Can't find it? Ask us.</p>" + CARDS),
        framed(
            "<h1>Help</h1><p>If you get an access denied message, or see a captcha, write to "
            "us.</p>"
        ),
        framed(
            "<h1>Delivery</h1><p>We deliver in three days. Some items are not available in your "
            "country.</p>"
        ),
        framed("<h1>Sign-in Book for Visitors</h1><p>Hardback, 200 pages.</p>"),
        framed("<h1>Cookie Jar</h1><p>Stoneware.</p><button>OK, add it</button>"),
        framed("<h1>Alder Kettle</h1><p>Dieser Artikel ist nicht mehr verfügbar.</p>" + ABOUT),
        bare("<h1>Widget 7</h1><span class=sku>A7</span><div class=reviews></div>" + BUNDLE),
        bare("<div class=quote><span>“Be brief.”</span><small>Anon</small></div>"),
        bare("<h2>Mug</h2><p>Login to save favourites</p><p>9.50</p>"),
        bare(
            "<div id=root></div><script>self.__next_f.push([1,"
            '"{\\"product\\":{\\"name\\":\\"Kettle\\",\\"price\\":42.5}}"])</script>'
        ),
        bare(
            '<div id=root></div><script id=state type=application/json>{"p":{"title":"Kettle",'
            '"cost":{"value":4250,"currency":"GBP"}}}</script>'
        ),
        {"status": "ok"},
        {"ok": True, "message": "No errors, nothing blocked"},
        {"title": "Forbidden Planet", "type": "film"},
    ],
}


@pytest.mark.parametrize(
    ("body", "outcome"),
    [pytest.param(body, outcome, id=outcome) for outcome in PAGES for body in PAGES[outcome]],
)
def test_a_page_in_its_own_words(body, outcome):
    """A good page gets no help from its URL."""
    verdict = verdict_on(body, "/p/7" if outcome == "valid" else PRODUCT_URL)
    assert verdict.outcome == outcome, verdict.reason
