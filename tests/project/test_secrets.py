import base64
import gzip
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from tests.support.projects import write
from webmend.errors import UsageError
from webmend.learn.tasks import Example
from webmend.operate.scaffold import commit_files, init
from webmend.page import Page
from webmend.repair.known_good import fixture_of
from webmend.review.repository import Repository
from webmend.secrets import mask_known, remember, scrub_headers, scrub_text, scrub_url


@pytest.mark.parametrize(
    "text",
    [
        "http://ann:hunter2secret@127.0.0.1/",
        "http://127.0.0.1/p?id=1&access_token=hunter2secret#top",
        '<a href="/basket;jsessionid=hunter2secret">',
        '<input type="hidden" name="csrf_token" value="hunter2secret">',
        "<meta content='hunter2secret' name='csrf-token'>",
        '<script>window.state = {"apiKey": "hunter2secret"}</script>',
    ],
)
def test_a_secret_is_masked(text):
    assert "hunter2secret" not in scrub_text(text)


def test_what_only_mentions_secrets_is_left_alone():
    page = '<h1>The Secret Garden</h1><meta name="description" content="A token of love">'
    assert scrub_text(page) == page
    assert scrub_url("http://127.0.0.1/p?page=2&keyword=oak").endswith("page=2&keyword=oak")


def test_headers_are_masked_by_name():
    headers = {"Set-Cookie": "a=b", "Authorization": "Bearer x", "Server": "nginx"}
    assert list(scrub_headers(headers).values()) == ["REDACTED", "REDACTED", "nginx"]


def test_a_remembered_value_is_masked_anywhere():
    remember("correct-horse-9")
    assert scrub_text("<p>Hello correct-horse-9</p>") == "<p>Hello REDACTED</p>"


ODD = "p/ä&ss w+rd%41<9>"


def in_base64(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


ENCODINGS = {
    "as it is": str,
    "PHP's JSON": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "Go's JSON": lambda text: text.replace("&", "\\u0026").replace("<", "\\u003C"),
    "a script": lambda text: "".join(f"\\x{ord(sign):02x}" for sign in text),
    "named entities": html.escape,
    "decimal entities": lambda text: "".join(f"&#{ord(sign)};" for sign in text),
    "hexadecimal entities": lambda text: text.replace("/", "&#x2F;").replace("ä", "&auml;"),
    "a form": quote_plus,
    "a path": quote,
    "every byte": lambda text: "".join(f"%{octet:02x}" for octet in text.encode()),
    "Latin-1": lambda text: quote(text, encoding="latin-1"),
    "twice": lambda text: quote(quote(text, safe="")),
    "JSON in an attribute": lambda text: html.escape(json.dumps(text)[1:-1]),
    **{
        f"base64 after {n}": lambda text, n=n: in_base64("x" * n + text + "yz"[: -n % 3])
        for n in range(3)
    },
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_an_echo_is_masked_however_it_is_written(encode):
    remember(ODD)
    page = "<p>1 &lt; 2 %41</p><i>{}</i> and \\u00e4 <b>{}</b>"
    echoed, expected = page.format(*[encode(ODD)] * 2), page.format("REDACTED", "REDACTED")
    assert scrub_text(echoed).replace("=", "") == expected
    assert mask_known(echoed.encode() + b"\xff").replace(b"=", b"") == expected.encode() + b"\xff"


def test_base64_of_json_is_masked_and_other_base64_is_not():
    remember(ODD)
    state = in_base64(json.dumps({"user": "a", "password": ODD}), base64.urlsafe_b64encode)
    other = in_base64(json.dumps({"page": 2, "sort": "price"}))
    assert scrub_text(f"'/s/{state.rstrip('=')}' '{other}'") == f"'REDACTED' '{other}'"


@pytest.mark.parametrize(
    "text",
    [
        '{"src": "https:\\/\\/cdn.test\\/a.jpg?w=1\\u0026X-Amz-Signature=hunter2secret"}',
        '<img src="/image?url=https%3A%2F%2Fcdn.test%2Fa.jpg%3Fsig%3Dhunter2secret&amp;w=3">',
        '{"feed": "https:\\/\\/ann:hunter2secret@cdn.test\\/"}',
    ],
)
def test_a_signed_address_is_masked_inside_json_and_other_addresses(text):
    assert scrub_text(text).replace("ann:", "") == text.replace("ann:", "").replace(
        "hunter2secret", "REDACTED"
    )


def test_a_fixtures_values_have_no_signature():
    signed = "https://cdn.test/a.jpg?w=1&Signature=hunter2secret"
    example = Example(Page("https://shop.test/", b"<p>"), [{"images": [signed]}], {"on": [signed]})
    recorded = fixture_of(example, "observed").recorded
    assert recorded.records == [{"images": [signed.replace("hunter2secret", "REDACTED")]}]
    assert "hunter2" not in str(recorded.links)


def test_a_secret_is_not_committed_unless_a_person_has_written_it(tmp_path):
    remember("battery-staple-7")
    repository = Repository(project := init(tmp_path))
    files = {"fixtures/a/page.gz": gzip.compress(b"<p>battery%2Dstaple-7</p>")}
    with pytest.raises(UsageError, match=r"fixtures/a/page\.gz holds a secret"):
        repository.commit(repository.base, files, "Add a page")
    commit_files(write(project.root, {"spiders/a.yaml": "# battery-staple-7"}), "Add", "spiders")
    assert repository.commit(repository.base, {"spiders/a.yaml": b"# battery-staple-7."}, "Edit")
