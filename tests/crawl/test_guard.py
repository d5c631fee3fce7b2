"""The guard as a pure function: nothing is resolved, and nothing is requested."""

import pytest

from webmend.crawl.guard import Guard, refusal

NAMES = {
    "shop.example": ["93.184.216.34"],
    "wiki.example": ["10.1.2.3"],
    "mixed.example": ["93.184.216.34", "::1"],
}


def resolve(host):
    if host not in NAMES:
        raise OSError(host)
    return NAMES[host]


@pytest.mark.parametrize(
    "url", ["https://shop.example/p/1", "http://SHOP.example.:8080/", "http://93.184.216.34/"]
)
def test_a_public_address_may_be_fetched(url):
    assert refusal(url, [], resolve) is None


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("file:///tmp/page.html", "only http and https"),
        ("ftp://shop.example/", "only http and https"),
        ("shop.example/p/1", "only http and https"),
        ("http://127.0.0.1:8400/", "loopback"),
        ("http://localhost/", "loopback"),
        ("http://shop.localhost./", "loopback"),
        ("http://0.0.0.0/", "loopback"),
        ("http://2130706433/", "loopback"),
        ("http://0x7f.1/", "loopback"),
        ("http://%31２7。0.0.1/", "loopback"),
        ("http://[::1]/", "loopback"),
        ("http://[::ffff:127.0.0.1]/", "loopback"),
        ("http://shop.example@127.0.0.1/", "loopback"),
        ("http://mixed.example/", "loopback"),
        ("http://169.254.7.7/", "link-local"),
        ("http://[fe80::1]/", "link-local"),
        ("http://192.168.1.1/", "private"),
        ("http://100.64.0.1/", "private"),
        ("http://[fd00::1]/", "private"),
        ("http://[64:ff9b::a00:1]/", "private"),
        ("http://wiki.example/", "private"),
        ("http://224.0.0.1/", "reserved"),
        ("http://nowhere.example/", "cannot be resolved"),
        ("http:///p/1", "well-formed"),
        ("http://shop.example:99999/", "well-formed"),
        ("http://127.0.0.1\\@shop.example/", "well-formed"),
        ("http://shop.example/\r\nHost: x", "well-formed"),
    ],
)
def test_anything_else_is_refused_with_its_reason(url, reason):
    assert reason in refusal(url, [], resolve)


@pytest.mark.parametrize(
    ("allowed", "admitted", "refused"),
    [
        ("wiki.example", "http://wiki.example:81/", "http://10.1.2.3/"),
        ("10.0.0.0/8", "http://wiki.example/", "http://192.168.1.1/"),
        ("127.0.0.1:8400", "http://127.0.0.1:8400/", "http://127.0.0.1:8401/"),
        ("[::1]:8400", "http://[::1]:8400/", "http://[::1]/"),
        ("127.0.0.1", "http://localhost/", "ftp://127.0.0.1/"),
    ],
)
def test_an_exception_covers_no_more_than_it_names(allowed, admitted, refused):
    assert refusal(admitted, [allowed], resolve) is None
    assert refusal(refused, [allowed], resolve)


def test_a_connection_gets_the_addresses_of_one_checked_look_up():
    answers = [NAMES["shop.example"], NAMES["wiki.example"]]
    guard = Guard(resolve=lambda _: answers.pop(0))
    assert guard.addresses("shop.example", 443) == NAMES["shop.example"]
    with pytest.raises(OSError, match="private"):
        guard.addresses("shop.example", 443)
    assert Guard(["wiki.example"], resolve=resolve).addresses("wiki.example", 80) == ["10.1.2.3"]
