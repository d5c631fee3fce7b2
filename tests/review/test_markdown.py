import pytest
from markdown_it import MarkdownIt

from webmend.review.markdown import block, code, for_a_terminal, prose, table

HOSTILE = [
    "![x](http://127.0.0.1/x.png)",
    "[click](http://127.0.0.1/)",
    "<img src=x onerror=alert(1)>",
    "` **bold** ``` _x_",
    "a\n\n# heading\n```\n<b>",
    "a | b \\| <i>",
]


def tags(markdown):
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    return {t.type for token in tokens for t in (token, *(token.children or ()))}


@pytest.mark.parametrize("text", HOSTILE)
@pytest.mark.parametrize("write", [code, prose, block, lambda t: table(["a"], [[prose(t)]])])
def test_scraped_text_makes_no_markup(write, text):
    assert tags(write(text)) <= tags(write("plain `words`")) | {"text"}


@pytest.mark.parametrize("word", ["@everyone", "#12", "www.shop.test", "http://shop.test"])
def test_what_a_forge_would_link_is_set_as_code(word):
    assert prose(f"see {word} now") == f"see `{word}` now"


def test_a_sentences_punctuation_stays_outside_its_quotes():
    assert prose("moved to <div>: see /p/1; or") == "moved to `<div>`: see `/p/1`; or"


def test_a_selector_is_one_quote_and_an_opening_bracket_is_none_of_it():
    button = "//button[contains(., 'I agree')]"
    assert prose(f"clicking {button} opens it") == f"clicking `{button}` opens it"
    assert prose("gone (not_found: status 404)") == "gone (`not_found`: status 404)"


@pytest.mark.parametrize("text", ["//h1 | //h2", "a||b", r"\d+\|\w"])
def test_a_bar_in_a_table_shows_as_itself(text):
    written = table(["a", "b"], [[code(text), "next"]])
    shown = MarkdownIt("commonmark").enable("table").render(written).replace("\u2060", "")
    assert f"<td><code>{text}</code></td>\n<td>next</td>" in shown
    assert f"| `{text}` | next |" in for_a_terminal(written)
