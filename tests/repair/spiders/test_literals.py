"""A literal is changed where it stands, in files as people really save them."""

import pytest
from parsel import Selector

from webmend.repair.spiders.css import as_css
from webmend.repair.spiders.source import literals_in, merged, with_literals


def changed(source: bytes, old: str, new: str) -> bytes:
    return with_literals(source, {[n.value for n in literals_in(source)].index(old): new})


@pytest.mark.parametrize(
    "source",
    [
        b'def f(r):\r\n\treturn r.css("p.old")  # "p.old"\r\n',
        b'\xef\xbb\xbfx = "\xc2\xa3"; y = "p.old"',
        b'# -*- coding: latin-1 -*-\nx = "\xe9\xe9" + f("p.old")\n',
        b'"""p.old"""\n\x0c\nx = {"a": r"p.old"}\n',
        b"x = f'{r.css(\"p.old\")}!'\n",
    ],
)
def test_no_other_byte_changes(source):
    before, _, after = source.rpartition(b'"p.old"' if b"#" not in source[-12:] else b'"p.old")')
    rest = b")" if b"#" in source[-12:] else b""
    assert changed(source, "p.old", "b.new") == before + b'"b.new"' + rest + after


@pytest.mark.parametrize(
    ("source", "new", "expected"),
    [
        ("x = 'a'", "b[id='c']", "x = \"b[id='c']\""),
        ("x = 'a'", "\"b'", "x = '\"b\\''"),
        ("x = r'a'", r"\d+", r"x = r'\d+'"),
        ("x = 'a'", r"\d+", r"x = '\\d+'"),
        ('x = (\n    "a"\n    ""\n)', "b", 'x = (\n    "b"\n)'),
        ("# coding: latin-1\nx = 'a'", "價", "# coding: latin-1\nx = '\\u50f9'"),
        ("x = 'a'", "'); import os; ('", "x = \"'); import os; ('\""),
    ],
)
def test_any_text_stays_one_literal(source, new, expected):
    assert changed(source.encode(), "a", new).decode() == expected


PAGE = Selector(
    """<dl><dt>Code</dt><dd class="a b">1</dd><dt>Size</dt><dd id="s" data-x="y">2</dd></dl>
    <table><tr><th>3</th></tr><tr><td>4</td><td><a href="/x">5</a></td></tr></table>"""
)


@pytest.mark.parametrize(
    ("xpath", "css"),
    [
        ("//dd[contains(@class, 'b')]", "dd.b"),
        ("//dl/dd[@id='s']", "dl > dd#s"),
        ("//dd[@data-x='y'] | //th", "dd[data-x='y'], th"),
        ("//dt[normalize-space()='Size']/following-sibling::dd[1]", "dt:contains('Size') + dd"),
        ("//tr[td]/td[2]//a", "tr:has(> td) > td:nth-of-type(2) a"),
        ("//tr[.//a/@href]", "tr:has(a[href])"),
    ],
)
def test_css_selects_what_the_xpath_does(xpath, css):
    assert next(as_css(xpath)) == css
    assert PAGE.css(css).getall() == PAGE.xpath(xpath).getall() != []


def test_there_is_no_css_for_a_step_backwards():
    assert list(as_css("//dd/preceding-sibling::dt[1]")) == []


def test_two_changes_to_one_file_merge_by_their_literals():
    fork, theirs = b'A = "a"\nB = "b"\n', b'A = "a"\nB = "new"\n'
    assert merged(fork, b'Z = "z"\nA = "mine"\nB = "b"\n', theirs) == (
        b'Z = "z"\nA = "mine"\nB = "new"\n'
    )
    assert merged(fork, b'A = "a"\nB = "mine"\n', theirs) is None
    assert merged(fork, b'A = "mine"\nB = "b"\n', theirs + b"print()\n") is None
