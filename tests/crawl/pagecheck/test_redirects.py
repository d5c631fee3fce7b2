import pytest

from tests.support.responses import CARDS, KETTLE, PRODUCT_URL, framed, verdict_on

PAGE = framed(KETTLE)


@pytest.mark.parametrize(
    ("asked", "got"),
    [
        (PRODUCT_URL, PRODUCT_URL + "/"),
        (PRODUCT_URL, PRODUCT_URL + "?variant=90210&utm_source=x"),
        (PRODUCT_URL, "https://www.shop.example/en-gb/products/4417/stovetop-kettle.html"),
        (PRODUCT_URL, "/p/alder-kettle-1-6-litres-4417"),
        (PRODUCT_URL, "/p/alder-kettle"),
        ("/p/4417", PRODUCT_URL),
        ("/p/7", "/p/alder-kettle-7"),
        ("/product.php?id=4417", PRODUCT_URL),
        ("/p/alder-kettle", PRODUCT_URL),
        ("/p/alder-kettle", "/products/alder-stovetop-kettle"),
        ("/p/kettle-1600ml-4417", "/p/alder-kettle-4417"),
        ("/c/kitchen?page=1", "/c/kitchen"),
        ("/c/kitchen", "/c/kitchen/page/1"),
        ("/", "/en/home"),
        ("/index.html", "/"),
        ("/old", "/new"),
        ("/go/x7k", PRODUCT_URL),
        ("/p/challenge-4417", "/games/challenge/4417"),
    ],
)
def test_the_same_page_at_another_address(asked, got):
    verdict = verdict_on(PAGE, asked, to=got)
    assert verdict.outcome == "valid", verdict.reason


@pytest.mark.parametrize(
    ("asked", "got", "outcome"),
    [
        (PRODUCT_URL, "/", "not_found"),
        (PRODUCT_URL, "/de-de/index.html", "not_found"),
        (PRODUCT_URL, "/?from=4417", "not_found"),
        (PRODUCT_URL, "/p/alder-kettle-6230", "not_found"),
        ("/p/4417", "/p/44170", "not_found"),
        ("/p/1", "/p/2", "not_found"),
        ("/p/kettle-1600ml-4417", "/p/kettle-1600ml-6230", "not_found"),
        ("/item?id=4417", "/item?id=6230", "not_found"),
        ("/dp/B07XJ8C8F5", "/dp/B09KM2D4Q1", "not_found"),
        ("/p/alder-kettle", "/p/birch-teapot", "not_found"),
        ("/p/alder-kettle", "/p/birch-kettle", "not_found"),
        (PRODUCT_URL, "/errors/404.html", "not_found"),
        (PRODUCT_URL, "/users/sign_in?next=/p/alder-kettle-4417", "login_wall"),
        (PRODUCT_URL, "https://login.shop.example/", "login_wall"),
        (PRODUCT_URL, "/cookie-consent?back=4417", "consent_wall"),
        (PRODUCT_URL, "/waiting-room", "blocked"),
        (PRODUCT_URL, "/maintenance.html", "server_error"),
    ],
)
def test_another_page_in_its_place(asked, got, outcome):
    assert verdict_on(PAGE, asked, to=got).outcome == outcome


@pytest.mark.parametrize("got", ["/c/kitchen", "/c/kettle", "/search?q=alder+kettle+4417"])
def test_a_listing_in_a_products_place(got):
    assert verdict_on(framed(f"<h1>Kitchen</h1>{CARDS}"), to=got).outcome == "not_found"


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ("<h1>Welcome</h1><input type=password>", "login_wall"),
        ("<h1>Cookies</h1><button>Accept all</button>", "consent_wall"),
        ("<h1>Are you a robot?</h1>", "blocked"),
    ],
)
@pytest.mark.parametrize("got", ["/gate/step1", "/"])
def test_a_wall_at_any_address_is_a_wall(content, got, outcome):
    assert verdict_on(framed(content), to=got).outcome == outcome
