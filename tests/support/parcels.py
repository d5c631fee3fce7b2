"""A parcel depot's site as a table, as pages and as JSON, for the tests of alarms and suspects."""

import json
from dataclasses import dataclass

from tests.support.projects import read_jsonl, write
from tests.support.web import Reply
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.scaffold import commit_files, init
from webmend.repair.health import alarms_of

ABOUT = "<p>Parcels wait at the depot for ten days, and are then returned to their senders.</p>"
FIELDS = {
    "code": {"type": "text"},
    "fee": {"type": "price", "description": "What the parcel costs to send"},
    "weight": {"type": "decimal"},
    "length": {"type": "decimal"},
    "sent": {"type": "datetime"},
    "note": {"type": "text", "required": False},
}
TABLE = {
    "rows": "//tbody/tr[@class='parcel']",
    "fields": {name: f"./td[{n}]" for n, name in enumerate(FIELDS, 1)},
    "follow": {"next": "//a[@class='next']/@href"},
}
DETAILS = {"fields": {"code": "//h1"} | {n: f"//dd[{i}]" for i, n in enumerate([*FIELDS][1:], 1)}}
DATA = {"rows": {"json": "parcels"}, "fields": {name: {"json": name} for name in FIELDS}}


def parcel(n):
    return {
        "code": f"PX-{700 + n}",
        "fee": f"£{11 + n * 7 % 40}.20",
        "weight": f"{2 + n % 9}.5 kg",
        "length": f"{30 + n * 3 % 50}.25",
        "sent": f"{1 + n % 4:02}/{5 + n % 7:02}/2026",
        "note": f"Leave it at door {n}" if n % 3 else "",
    }


def html(main):
    head = "<head><title>Depot</title></head>"
    return f"<html lang='en-GB'>{head}<body><main>{main}{ABOUT * 3}</main></body></html>"


def table(numbers, cells=parcel, kind=lambda n: "parcel", more="", heads=True, first=""):
    """`cells` gives a parcel's values by their column heads, in the order of the columns."""
    top = "".join(f"<th>{name.title()}</th>" for name in cells(0)) if heads else ""
    rows = "".join(
        f"<tr class='{kind(n)}'>{''.join(f'<td>{v}</td>' for v in cells(n).values())}</tr>"
        for n in numbers
    )
    body = f"<thead><tr>{top}</tr></thead><tbody>{first}{rows}</tbody>"
    return html(f"<h1>Parcels</h1><table>{body}</table>{more}")


def paged(count=18, size=6, link="next", rows_of=None, **options):
    def page(n):
        numbers = rows_of(n) if rows_of else range(count)[(n - 1) * size : n * size]
        back = f"<a class='previous' href='/?page={n - 1}'>Previous</a>" if n > 2 else ""
        onward = f"<a class='{link}' href='/?page={n + 1}'>Next</a>" if n * size < count else ""
        return table(numbers, more=back + onward, **options)

    return {"/" if n == 1 else f"/?page={n}": page(n) for n in range(1, -(-count // size) + 1)}


def details(numbers=range(20), cells=parcel, link="parcel", more=""):
    def page(n):
        code, *facts = cells(n).items()
        terms = "".join(f"<dt>{name.title()}</dt><dd>{value}</dd>" for name, value in facts)
        return html(f"<h1>{code[1]}</h1><dl>{terms}</dl>")

    links = "".join(f"<li><a class='{link}' href='/p/{n}'>Parcel {n}</a></li>" for n in numbers)
    return {"/": html(f"<h1>Parcels</h1><ul>{links}</ul>{more}")} | {
        f"/p/{n}": page(n) for n in numbers
    }


def data(numbers=range(12), change=lambda record: record, **facts):
    def record(n):
        numeric = {"fee": 11.2 + n, "weight": 2.5 + n, "length": 30.25 + n, "sent": "2026-05-01"}
        return change(parcel(n) | numeric)

    body = json.dumps({"parcels": list(map(record, numbers))} | facts)
    return {"/": Reply(body, headers={"Content-Type": "application/json"})}


def reordered(*names):
    """These values change places, together with their labels."""
    swap = dict(zip(names, reversed(names), strict=True))
    return lambda n: {swap.get(name, name): parcel(n)[swap.get(name, name)] for name in FIELDS}


@dataclass
class Depot:
    project: object
    site: object

    @classmethod
    def of(cls, root, site, layout, follow="//a[@class='parcel']/@href", optional=None):
        fields = FIELDS | ({optional: FIELDS[optional] | {"required": False}} if optional else {})
        project = init(root)
        is_a_list = "rows" in layout
        families = (
            "{parcel: {match: ^/}}" if is_a_list else "{parcel: {match: ^/p/}, index: {match: ^/}}"
        )
        files = {
            "spiders/depot.yaml": f"""
                start_urls: [{site.url}/]
                locale: en-GB
                politeness: {{delay: 0, concurrency: 8, backoff: 0}}
                engines: [http]
                families: {families}""",
            "selectors/depot/parcel/schema.yaml": json.dumps({"key": "code", "fields": fields}),
            "selectors/depot/parcel/v1.yaml": json.dumps({"layouts": [layout]}),
        }
        if not is_a_list:
            files["selectors/depot/index/v1.yaml"] = json.dumps(
                {"layouts": [{"follow": {"parcels": follow}}]}
            )
        commit_files(write(root, files), "Add the depot", *files)
        return cls(project, site)

    @property
    def output(self):
        return self.project.root / "parcels.jsonl"

    def crawl(self, pages=None, keep=False, **options):
        """Serve these pages in place of the others, crawl, and return the alarms."""
        if pages:
            self.site.pages = (self.site.pages if keep else {}) | pages
        self.result = crawl_and_judge(self.project, "depot", self.output, **options)
        return {(alarm.target, alarm.rule) for alarm in alarms_of(self.result.health)}

    def written(self):
        return {record.pop("code"): record | {"_meta": None} for record in read_jsonl(self.output)}
