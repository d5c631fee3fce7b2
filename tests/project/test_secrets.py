import pytest

from webmend.secrets import remember, scrub_headers, scrub_text, scrub_url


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
