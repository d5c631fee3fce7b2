"""A gazette that has editions on weekdays, as links to their pages or as rows."""

import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from tests.support.web import Reply

SUBJECTS = ["Roads", "Schools", "Harbour", "Budget", "Parks", "Water", "Housing"]
ABOUT = "<p>The official gazette of the town is printed by order of its council.</p>" * 3


def editions(day, each=3):
    numbers = range(day.toordinal() % 1000 * 10, day.toordinal() % 1000 * 10 + each)
    return [
        {"id": f"{day}-{n}", "title": f"{SUBJECTS[n % 7]} notice {n}", "published": str(day)}
        for n in (numbers if day.weekday() < 5 else ())
    ]


def titles(since, until, each=3):
    first, last = date.fromisoformat(str(since)), date.fromisoformat(str(until))
    days = (first + timedelta(n) for n in range((last - first).days + 1))
    return {edition["title"] for day in days for edition in editions(day, each)}


def html(main):
    head = "<head><title>Town gazette</title></head>"
    return f"<html lang='en-GB'>{head}<body><main>{main}{ABOUT}</main></body></html>"


@dataclass
class Gazette:
    """Serve it as the page `*`. Each setting is a part of its design."""

    link: str = "edition"
    folder: str = "edition"
    published: str = "published"
    label: str = "Published"
    more_facts: str = ""
    row: object = lambda n: "row"
    onward: str = "next"
    each: int = 3
    page_size: int = 99
    empty: object = "<p>No editions found.</p>"  # or a Reply
    withdrawn: tuple = ()
    aside: str = ""
    parameter: str = "date"
    is_json: bool = False
    json_key: str = "href"

    def __call__(self, request):
        parts = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        if parts.path == "/editions":
            day = datetime.strptime(query.get(self.parameter, "02/03/2026"), "%d/%m/%Y").date()
            return self.listing(day, int(query.get("page", 1)))
        if parts.path.startswith(f"/{self.folder}/"):
            return self.edition(parts.path.rpartition("/")[2])
        return Reply("Not found", 404)

    def listing(self, day, page):
        found = [e for e in editions(day, self.each) if e["title"] not in self.withdrawn]
        shown = found[(page - 1) * self.page_size : page * self.page_size]
        if self.is_json:
            rows = [e | {self.json_key: f"/{self.folder}/{e['id']}"} for e in shown]
            body = json.dumps({"date": str(day), "editions": rows})
            return Reply(body, headers={"Content-Type": "application/json"})
        if not found and isinstance(self.empty, Reply):
            return self.empty
        rows = "".join(
            f"<li class='{self.row(n)}'><a class='{self.link}' href='/{self.folder}/{e['id']}'>"
            f"{e['title']}</a> <time>{e['published']}</time></li>"
            for n, e in enumerate(shown)
        )
        days = "".join(
            f"<a href='/editions?date={other:%d/%m/%Y}'>{other:%A %d %B}</a> "
            for other in (day + timedelta(n) for n in (-2, -1, 1, 2))
        )
        more = f"<a class='{self.onward}' href='?date={day:%d/%m/%Y}&page={page + 1}'>Next</a>"
        more = more if page * self.page_size < len(found) else ""
        main = f"<ul>{rows}</ul>{more}" if found else self.empty
        return html(f"<h1>Editions of {day:%A %d %B %Y}</h1><div>{days}</div>{main}{self.aside}")

    def edition(self, name):
        day = date.fromisoformat(name[:10])
        [found] = [e for e in editions(day, self.each) if e["id"] == name]
        return html(
            f"<h1>{found['title']}</h1><dl><dt>{self.label}</dt>"
            f"<dd class='{self.published}'>{day:%d %B %Y}</dd>{self.more_facts}</dl>"
            f"<a class='download' href='/files/{name}.pdf'>Download</a>"
        )
