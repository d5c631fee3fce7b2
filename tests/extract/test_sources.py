"""XML, CSV, wrapped JSON and the data in scripts, each as it comes and as it is stored."""

import gzip
import json
import time

import pytest

from tests.support.sources import in_page, next_scripts, nuxt_script
from webmend.crawl.sitemaps import listed_in
from webmend.extract.select import failed_test, select
from webmend.extract.values import read
from webmend.page import Page
from webmend.page.embedded import app_state
from webmend.page.limits import Unreadable
from webmend.page.listings import says_it_is_empty
from webmend.page.text import text_of
from webmend.project.schema import Field
from webmend.project.selectors import Selector


def page_of(body, media_type="text/html", path="/x"):
    return Page(
        f"https://a.example{path}", body.encode() if isinstance(body, str) else body, media_type
    )


def texts(page, selector, rows=None):
    """Return the text of each match, which the stored copy of the page must give too."""

    def read(page):
        found = select(Selector.model_validate(rows), page) if rows else [None]
        wanted = Selector.model_validate(selector)
        return [text_of(node) for row in found for node in select(wanted, page, row)]

    assert read(page.scrubbed()) == read(page)
    return read(page)


FEED = """
<?xml version="1.0" encoding="ISO-8859-1"?><?xml-stylesheet href="a.xsl"?><!-- <html> -->
<rss xmlns:media="m"><channel><item rdf:About="urn:1">
<title><![CDATA[Crème & <b>co</b>]]></title><media:title>Photo</media:title>
<link>https://a.example/1?a=1&b=2&amp;c=3</link>
<pubDate>today</pubDate><dc:Creator>Ann&nbsp;Lee</dc:Creator>
<description>&lt;p&gt;One&lt;/p&gt;&lt;p&gt;Two &lt;img src="/a.png"&gt;&lt;/p&gt;</description>
<content:encoded><![CDATA[It&#8217;s ]]><![CDATA[here]]></content:encoded>
<source url="/s">Wire</source><body>Text</body><Größe>x &lt; y</Größe><empty/><_id>7</_id>
</item></channel></rss>""".encode("latin-1")
LINK = "https://a.example/1?a=1&b=2&c=3"


@pytest.mark.parametrize("media_type", ["text/xml", "text/html", "application/octet-stream"])
@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("./title", "Crème & <b>co</b>"),
        ("./link", LINK),
        ("./pubDate", "today"),
        ("./dc:Creator", "Ann Lee"),
        ("./media:*", "Photo"),
        ("@rdf:About", "urn:1"),
        ("./*[local-name()='Creator']", "Ann Lee"),
        ("/rss/channel/item[pubDate='today'][not(dc:date)]/source", "Wire"),
        ({"css": "pubDate"}, "today"),
        ({"css": "dc|creator"}, "Ann Lee"),
        ("./description", "One Two"),
        ("./description//img/@src", "/a.png"),
        ("./content:encoded", "It’s here"),
        ("./body", "Text"),
        ("./Größe", "x < y"),
        ("./_id", "7"),
        # These were written against an HTML parse.
        ("./pubdate", "today"),
        ("/html/body/rss//pubdate", "today"),
        ("./*[name()='dc:creator']", "Ann Lee"),
        ("./*[local-name()='dc:creator']", "Ann Lee"),
        ("./*[local-name()='title']", "Crème & <b>co</b>"),
        ({"css": r"dc\:creator"}, "Ann Lee"),
        ("./link/following-sibling::text()[1]", LINK),
        ("./text()[normalize-space()][1]", LINK),
        ({"xpath": "./title", "regex": r"CDATA\[(.*)\]\]"}, "Crème & <b>co</b>"),
        ({"xpath": "./description", "regex": 'src="(.*?)"'}, "/a.png"),
    ],
    ids=str,
)
def test_xml(selector, expected, media_type):
    assert texts(page_of(FEED.strip(), media_type), selector, "//item") == [expected]


def test_css_is_not_taken_for_a_prefixed_name():
    with pytest.raises(ValueError, match="invalid XPath"):
        Selector(xpath="li:first-child")


def test_atom_says_which_texts_are_html():
    markup = "&lt;b&gt;A&lt;/b&gt; &amp;amp; B"
    feed = (
        f'<feed xmlns="urn:a"><title type="html">{markup}</title><summary>{markup}</summary></feed>'
    )
    assert texts(page_of(feed), "/feed/*") == ["A & B", "<b>A</b> &amp; B"]


def test_xml_in_utf_16():
    assert texts(page_of("<a><Link>é</Link></a>".encode("utf-16"), "text/xml"), "//Link") == ["é"]


def test_no_entity_is_loaded(tmp_path):
    (file := tmp_path / "secret").write_text("hidden")
    dtd = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{file.as_uri()}"><!ENTITY f "[x]&e;">]>'
    assert texts(page_of(f"{dtd}<r>&e;&f;</r>", "text/xml"), "//body") == ["&e;&f;"]


@pytest.mark.parametrize("media_type", ["application/xhtml+xml", "text/xml", "text/html"])
def test_xhtml_stays_html(media_type):
    assert not page_of('<?xml version="1.0"?><html><body/></html>', media_type).is_xml


def test_only_a_feed_without_entries_says_that_it_is_empty():
    feed = "<rss><channel><title>No items found</title><image><url/></image>{}</channel></rss>"
    assert says_it_is_empty(page_of(feed.format("")))
    assert not says_it_is_empty(page_of(feed.format("<story><title>A</title></story>")))
    assert says_it_is_empty(page_of("name,town\n", "text/csv"))


@pytest.mark.parametrize(
    "body",
    [
        'name,fee\n"Zoë, Ltd","1,50"\n<b>,2\n',
        "\ufeffName;Fee\r\nZoë, Ltd;1,50\r\n;\r\n<b>;2",
        "name;fee\nZoë, Ltd\0;1,50\n<b>;2\n",
        "fee\tname\tnote\r1,50\tZoë, Ltd\r2\t<b>\t\r",
        "sep=|\nFees, 2026\n\nname|fee|x\nZoë, Ltd|1,50|\nname|fee|x\n<b>|2|\n",
        'Fees,,\nname, fee,\n"Zoë,\nLtd", "1,50",\n<b>, 2,\n',
        "name;fee\nZoë, Ltd;1,50\n<b>;2\n".encode("utf-16"),
    ],
)
def test_csv(body):
    page = page_of(body, "text/csv")
    assert texts(page, {"column": "name"}, "//tr[td]") == ["Zoë, Ltd", "<b>"]
    assert texts(page, {"column": "fee"}, "//tr[td]") == ["1,50", "2"]


@pytest.mark.parametrize(
    ("media_type", "path", "body", "is_csv"),
    [
        ("application/octet-stream", "/x", "a,b\n1,2\n3,4\n", True),
        ("text/html", "/x?format=csv", "a,b\n1,2\n", True),
        ("text/csv", "/x", "<html><h1>Sorry, no</h1>\n</html>", False),
        ("text/plain", "/x", "Sorry, too many requests.\nWait, then retry.", False),
        ("text/plain", "/x", '{"a":1,"b":2}\n' * 3, False),
    ],
)
def test_what_counts_as_csv(media_type, path, body, is_csv):
    assert bool(page_of(body, media_type, path).delimiter) == is_csv


def test_a_csv_of_one_column():
    page = page_of("town\nLeeds\nNewport, Gwent\nHull\n", "text/csv")
    assert texts(page, {"column": "town"}, "//tr[td]") == ["Leeds", "Newport, Gwent", "Hull"]


def test_a_row_with_too_many_cells_gives_no_value():
    page = page_of("name,town\nAl,Leeds\nBo, Ltd,Hull\nCy,York\n", "text/csv")
    assert texts(page, {"column": "town"}, "//tr[td]") == ["Leeds", "York"]


def test_a_regex_on_a_whole_csv_sees_its_delimiters():
    assert texts(page_of("a,b\nx,1\ny,2\n", "text/csv"), {"regex": r"\w,(\d)"}) == ["1", "2"]


def test_a_csv_that_cannot_be_read_says_why():
    assert "line 2 of the CSV" in page_of('a,b\n"x,1\ny,2\n', "text/csv").defect
    assert "1,000,000 cells" in page_of("a,b,c,d,e,f,g,h\n" * 130_000, "text/csv").defect


def test_masking_a_secret_spoils_nothing_beside_it():
    url, masked = "https://a.example/?token=abcdef123456", "https://a.example/?token=REDACTED"
    table = page_of(f"url,town,api_key\n{url},Hull,k1\n", "text/csv").scrubbed()
    assert texts(table, "//td") == [masked, "Hull", "REDACTED"]
    feed = f"<r><a><![CDATA[{url}]]></a><b>Hull</b><apiKey>abcdef1</apiKey></r>"
    assert texts(page_of(feed, "text/xml").scrubbed(), "/r/*") == [masked, "Hull", "REDACTED"]
    text, element = f"See {url} now", ["$", "$L1", None, {"all": [url, "$2", "Hull"]}]
    scripts = next_scripts(f"2:T{len(text):x},{text}", 99) + next_scripts(
        f"3:{json.dumps(element)}\n", 999
    )
    found = texts(page_of(in_page(scripts)).scrubbed(), {"in": "//script", "json": "[].all[]"})
    assert found == [masked, f"See {masked} now", "Hull"]


@pytest.mark.parametrize(
    "wrapper",
    [
        ")]}'\n%s",
        "for (;;);%s",
        "{}&& %s",
        "throw 1; < don't be evil' >%s",
        "\ufeff  %s",
        "jQuery33_16.cb( %s )\n",
        "/**/ typeof cb === 'function' && cb(%s);",
        "window['cb'](%s);",
        "var towns = %s;",
    ],
)
def test_wrapped_json(wrapper):
    assert page_of(wrapper % '{"a": ["(x);"]}', "text/javascript").json == {"a": ["(x);"]}


@pytest.mark.parametrize(
    "body", ['cb({"a": [1', 'cb({"a": 1}); more()', '{"a": 1}\n{"a"', "Hi (there)"]
)
def test_what_is_not_whole_json(body):
    assert page_of(body).json is None


def test_json_lines_are_a_list_however_many_there_are():
    assert page_of('{"a": "\u2028"}\r\n\r\n{"a": 2}', "text/plain").json == [
        {"a": "\u2028"},
        {"a": 2},
    ]
    assert page_of('{"a": 1}\n', "application/x-ndjson").json == [{"a": 1}]


def data_in(script, path="[@]"):
    page = page_of(in_page(script if script.startswith("<") else f"<script>{script}</script>"))
    selector = Selector.model_validate({"in": "//script", "json": path})
    return [node.data for node in select(selector, page)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (r"'it\'s \x41\u{42}\ud83d\ude00'", "it's AB😀"),
        ("`a\nb`", "a\nb"),
        ("-.5", -0.5),
        ("0x1E", 30),
        ("!0", True),
        ("/* c */ ['x', , 'y',] // d\n", ["x", None, "y"]),
        ("new Date(86400000)", "1970-01-02T00:00:00+00:00"),
        ("JSON.parse('{\\\"k\\\":1}')", {"k": 1}),
        *((code, None) for code in ("undefined", "void 0", "price", "12 * 100", "'a' + b")),
        *((code, None) for code in ("`a${b}`", "x ? 1 : 2", "f(1, 2)", "/[,}']/g", "010")),
        *((code, None) for code in ("function () { return /'/.test(x) }", "(a) => { b, c }")),
    ],
)
def test_a_literal_gives_values_and_never_code(written, expected):
    script = f"var a = {{b: 'c'}}; init({{v: {written}, ...rest, short, m() {{}}, 'z': 'end'}})"
    assert data_in(script, "[{v: v, z: z}][?z]") == [{"v": expected, "z": "end"}]


def test_a_path_into_the_json_inside_a_literal_keeps_its_value():
    script = 'var s = {page: {"town": "Hull"}, other: 1}'
    assert data_in(script, "town") == data_in(script, "page.town") == ["Hull"]


@pytest.mark.parametrize("end", ['}("Hull",{}))', '})("Hull",{})'])
def test_values_that_are_shared_through_a_function(end):
    script = f"window.__NUXT__=(function(a,b){{b.town=a;return {{all:[b,{{town:a}}]}}{end};"
    assert data_in(script, "all[].town") == ["Hull", "Hull"]


def test_next_js():
    shop = {"fee": "$$5", "on": "$D2026-01-02", "no": "$undefined", "about": "$a", "town": "$b:x:0"}
    tree = ["$", "div", None, {"id": "a", "children": [["$", "$L1", "k", {"shop": shop}]] * 2}]
    stream = f':HL["a.css"]\n1:I[1,[],""]\na:T7,é\n2:{{}}b:{{"x":["Hull"]}}\nc:{json.dumps(tree)}\n'
    read = {"fee": "$5", "on": "2026-01-02", "no": None, "about": "é\n2:{}", "town": "Hull"}
    assert data_in(next_scripts(stream, 11), "[].shop") == [read]


def test_nuxt():
    table = [["Reactive", 1], {"data": 2}, {"on": 3, "no": -1, "all": 4, "by": 6, "self": 2}]
    table += [["Date", "2026-01-02"], ["Set", 5, 7], "Hull", ["Map", 5, 7], 3]
    read = {"on": "2026-01-02", "no": None, "all": ["Hull", 3], "by": {"Hull": 3}, "self": None}
    assert data_in(nuxt_script(table), "data") == [read]
    assert data_in(nuxt_script(table), "[5]") == ["Hull"]


def test_sveltekit():
    start = "kit.start(app, element, {node_ids: [0, 2], data, form: null})"
    assert data_in(f'const data = [null,{{"data":{{n:1}}}}]; {start}', "data[].data.n") == [1]
    fetched = json.dumps({"status": 200, "body": json.dumps({"n": 2})})
    assert data_in(f"<script data-sveltekit-fetched>{fetched}</script>", "body.n") == [2]


def test_references_that_stand_for_too_much_data_are_refused():
    script = nuxt_script([{"a": n + 1, "b": n + 1} for n in range(60)] + ["x" * 1000])
    with pytest.raises(Unreadable, match="comes to more than"):
        data_in(script, "a")
    assert app_state(page_of(in_page(script))) == []


@pytest.mark.parametrize(
    "piece", ["<![CDATA[", "<!--", "<?", "<a ", "{a:", "=[", "/*", '"', "a.", "/["]
)
@pytest.mark.parametrize("start", ["", "<rss>", "<!DOCTYPE r [", "cb({a:", "<script>var abc={a:x"])
def test_repeated_openings_are_read_quickly(start, piece):
    page, began = page_of(start + piece * 30_000, "text/plain").scrubbed(), time.process_time()
    _ = page.json, page.defect, app_state(page)
    assert time.process_time() - began < 2


def test_a_sitemap_in_plain_text():
    body = "\ufeffhttps://a.example/1\r\n\r\n# new\n https://a.example/é \n".encode()
    for sent in (body, gzip.compress(body)):
        found = listed_in(page_of(sent, "text/plain"))
        assert found == ([], ["https://a.example/1", "https://a.example/é"])
    with pytest.raises(ValueError, match="sitemap"):
        listed_in(page_of("Moved. See\nhttps://a.example/", "text/plain"))


@pytest.mark.parametrize("xpath", ["not(//pubDate)", "boolean(//dc:Rights)"])
def test_a_false_test_on_xml_is_a_value(xpath):
    page, selector = page_of(FEED, "text/xml"), Selector(xpath=xpath)
    assert select(selector, page) == []
    assert [node.data for node in failed_test(selector, page, None)] == [False]


@pytest.mark.parametrize("text", ["/?a=1&copy=2&region=3&section=4", "&notes;", "R&D"])
def test_a_bare_ampersand_in_xml_starts_no_entity(text):
    assert texts(page_of(f"<r><a>{text}</a></r>", "text/xml"), "//a") == [text]


def value_of(page, selector, **field):
    return read(select(Selector.model_validate(selector), page), Field(**field), page).value


def test_addresses_follow_xml_base():
    page = page_of(
        '<feed xml:base="https://b.example/blog/"><entry xml:base="2026/"><link href="a"/>'
        '<content type="html">&lt;a href="b">B&lt;/a></content></entry></feed>'
    )
    assert value_of(page, "//link/@href", type="url") == "https://b.example/blog/2026/a"
    assert value_of(page, "//content", type="markdown") == "[B](https://b.example/blog/2026/b)"


@pytest.mark.parametrize(
    "before",
    [
        "// var s = {price: 10, note: 'the old one'};\n",
        "/* var s = {price: 10, note: 'the old one'}; */",
        'var help = "write s = {price: 10, sku: 12345}";',
        "var open = 'a([';",
        "var home = 'https://a.example', t = x.replace(/['/]/g, 1 / 2);",
    ],
)
def test_comments_and_strings_hold_no_literal(before):
    assert data_in(f"{before} var s = {{price: 12}};", "price") == [12]


def test_octal_escapes():
    assert data_in(r"var s = {a: 'caf\351 \47x\47'}", "a") == ["café 'x'"]


def test_a_list_that_is_shared_through_a_function():
    script = 'window.__NUXT__=(function(a,b){a[0]=b;a[1]="Ely";return {all:a}}(Array(2),"Hull"));'
    assert data_in(script, "all") == ["Hull", "Ely"]
    script = 's=(function(a,b){return {a:a,b:b}}(Array(2).fill(0),"Hull"));'
    assert data_in(script, "[a, b]") == ["Hull"]


@pytest.mark.parametrize(
    ("body", "firsts"),
    [
        ("A;1,50;2,50\nB;1,20;2,20\n", ["A", "B"]),
        ("A,Hull,1,\nB,York,2,x\nC,Ely,3,y\n", ["A", "B", "C"]),
        ("[id],name\n1,A\n", ["[id]", "1"]),
        ('="007",A\n"=""008""",B\n', ["007", "008"]),
    ],
)
def test_the_first_column_of_a_csv(body, firsts):
    assert texts(page_of(body, "text/csv"), "./*[1]", "//tr") == firsts


def test_a_last_column_without_a_head():
    page = page_of("Fees,2026,,\nname,town,fee,\nA,Hull,1,x\nB,York,2,y\n", "text/csv")
    assert texts(page, {"column": "name"}, "//tr[td]") == ["A", "B"]


def test_markup_in_a_cell():
    page = page_of("a,b\n<p>Hi <b>you</b></p><script>x</script>,1 <x\n", "text/csv")
    assert value_of(page, "//td[1]", type="markdown") == "Hi **you**"
    assert value_of(page, "//td[2]", type="html") == "1 &lt;x"


def test_plain_text_is_split_at_its_line_breaks():
    table = page_of('a,b\n"x y\r\nz",1\n', "text/csv")
    feed = page_of("<r><a>x y\nz</a></r>", "text/xml")
    for page, xpath in ((table, "//td[1]"), (feed, "//a")):
        assert texts(page, {"xpath": xpath, "split": "\n"}) == ["x y", "z"]


@pytest.mark.parametrize(
    ("text", "locale", "cleanups", "expected"),
    [
        ("52.520", "de-DE", {}, None),
        ("-52.520", "de-DE", {}, None),
        ("52.520", "de-DE", {"replace": {".": ","}}, 52.52),
        ("-52.5201", "de-DE", {}, -52.5201),
        ("1.299 kg", "de-DE", {}, 1299),
        ("52.520", "en-GB", {}, 52.52),
    ],
)
def test_a_point_in_xml_may_ignore_the_locale(extract, text, locale, cleanups, expected):
    page = page_of(f"<?xml version='1.0'?><place><lat>{text}</lat></place>", "text/xml")
    fields = {"lat": {"type": "decimal", "at": {"xpath": "//lat"} | cleanups}}
    found = extract(page, fields, locale=locale).records[0].plain()["lat"]
    assert (found and float(found)) == expected
