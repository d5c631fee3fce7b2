"""A harbour's notices, published in each kind of source."""

import json
from datetime import date, timedelta
from html import escape

SUBJECTS = ("Dredging", "Regatta & parade", "Buoy moved", "Diving works", "Fireworks", "Lock shut")
PLACES = ("North Quay", "the Narrows", "Café Pier", "Salt Dock", "Ferry Steps")
OFFICERS = ("Ines Marlow", "Tom Okafor", "Petra Lind")
FIELDS = {
    "title": {"type": "text"},
    "link": {"type": "url"},
    "author": {"type": "text"},
    "published": {"type": "datetime"},
}


def notice(n):
    return {
        "title": f"{SUBJECTS[n % 6]} at {PLACES[n % 5]}",
        "link": f"https://harbour.example/notices/{700 + n}",
        "author": OFFICERS[n % 3],
        "published": str(date(2026, 1, 5) + timedelta(n * 2)),
    }


def notices(numbers):
    return [notice(n) for n in numbers]


def xml(item, around):
    def write(records):
        safe = ({name: escape(value) for name, value in one.items()} for one in records)
        items = (item.format(**one, raw=raw) for one, raw in zip(safe, records, strict=True))
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + around.format("\n".join(items))

    return write


def rss(author="dc:creator", published="pubDate", link="link", item="item"):
    return xml(
        f"<{item}><title><![CDATA[{{raw[title]}}]]></title><{link}>{{link}}</{link}>"
        f"<{author}>{{author}}</{author}><{published}>{{published}}</{published}>"
        f"<description><![CDATA[<p>Keep <b>clear</b>.</p>]]></description></{item}>",
        '<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel>'
        "<title>Notices</title><link>https://harbour.example/</link>{}</channel></rss>",
    )


ATOM = xml(
    '<entry><title>{title}</title><link rel="edit" href="https://harbour.example/edit"/>'
    '<link rel="alternate" href="{link}"/><author><name>{author}</name></author>'
    "<published>{published}</published></entry>",
    '<feed xmlns="http://www.w3.org/2005/Atom"><title>Notices</title>{}</feed>',
)


def csv(delimiter=",", **heads):
    heads = heads or {name: name.title() for name in FIELDS}

    def write(records):
        rows = [heads.values(), *([one[name] for name in heads] for one in records)]
        return "".join(delimiter.join(row) + "\r\n" for row in rows)

    return write


def in_page(script):
    return f"<html><head><title>Notices</title></head><body><div id='app'></div>{script}</body>"


def next_scripts(stream, size=90):
    chunks = (json.dumps([1, stream[at : at + size]]) for at in range(0, len(stream), size))
    start = "<script>(self.__next_f=self.__next_f||[]).push([0])</script>"
    return start + "".join(f"<script>self.__next_f.push({chunk})</script>" for chunk in chunks)


def nextjs(data):
    tree = ["$", "main", None, {"className": "a", "children": ["$", "$L3", None, data]}]
    return in_page(next_scripts(f'3:I[91,["a.js"],"List"]\n7:{json.dumps(tree)}\n'))


def nuxt_script(table):
    return f'<script type="application/json" id="__NUXT_DATA__">{json.dumps(table)}</script>'


def nuxt(data):
    table = [["ShallowReactive", 1]]

    def add(value):
        at = len(table)
        table.append(value)
        if isinstance(value, dict):
            table[at] = {key: add(inner) for key, inner in value.items()}
        elif isinstance(value, list):
            table[at] = [add(inner) for inner in value]
        return at

    add({"data": data, "serverRendered": True})
    return in_page(nuxt_script(table))


def javascript(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{javascript(inner)}" for key, inner in value.items()) + "}"
    return f"[{','.join(map(javascript, value))}]" if isinstance(value, list) else repr(value)


def sveltekit(data):
    return in_page(
        f"""<script>{{ __sveltekit_1x = {{ base: new URL(".", location).pathname }};
        Promise.all([import("./start.js"), import("./app.js")]).then(([kit, app]) => {{
          kit.start(app, element, {{ node_ids: [0, 4],
            data: [null,{{type:"data",data:{javascript(data)},uses:{{}}}}], form: null }});
        }}); }}</script>"""
    )


def literal(data):
    return in_page(f"<script>var harbour = {javascript(data)};</script>")
