"""Sites that serve a list in other ways than by plain links."""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import parse_qs, urlsplit

from tests.support.web import Reply

WORDS = "Alder Birch Cedar Damson Elm Fir Gorse Hazel Ivy Juniper Larch".split()  # noqa: SIM905
ABOUT = "<p>We look after the woods and paths of the whole county, all through the year.</p>"


def as_json(data, **headers):
    return Reply(json.dumps(data), headers={"Content-Type": "application/json", **headers})


def html(main):
    return (
        f"<html lang=en><head><title>County</title></head><body><main>{main}</main></body></html>"
    )


def query(request):
    return {name: values[0] for name, values in parse_qs(urlsplit(request.path).query).items()}


@dataclass
class Books:
    """A GraphQL API with cursors."""

    info: str = "pageInfo"
    cursor: str = "endCursor"
    salt: str = ""
    expected = tuple((f"978-{n}", f"The {word} Year") for n, word in enumerate(WORDS))

    def __call__(self, request):
        asked = json.loads(request.body)
        first, after = asked["variables"]["first"], asked["variables"].get("after")
        assert "books(first: $first" in asked["query"]
        start = int(b64decode(after).split()[0]) if after else 0
        nodes = [{"isbn": i, "title": t} for i, t in self.expected[start : start + first]]
        end = self._cursor(start + first) if start + first < len(self.expected) else None
        info = {"startCursor": self._cursor(start), self.cursor: end}
        return as_json({"data": {"books": {"nodes": nodes, self.info: info}}})

    def _cursor(self, position):
        return b64encode(f"{position} {self.salt}".encode()).decode()


@dataclass
class Permits:
    """A Web Forms page, which answers only to a view state that it has issued, and only once."""

    label: str = "Next"
    is_numbered: bool = True
    issued: dict = field(default_factory=dict)
    serial: count = field(default_factory=count)
    expected = tuple((f"P-{n + 10}", f"Fell one {word}") for n, word in enumerate(WORDS))

    def __call__(self, request):
        number = 1
        if request.command == "POST":
            form = {k: v[0] for k, v in parse_qs(request.body.decode()).items()}
            if form["__VIEWSTATE"] not in self.issued or form["__EVENTTARGET"] != "grid":
                return Reply("Invalid view state", 500)
            assert "search" not in form and form["ward"] == "all"
            number, wanted = self.issued.pop(form["__VIEWSTATE"]) + 1, form["__EVENTARGUMENT"]
            assert wanted == self._argument(number)
        self.issued[state := f"/wEP+{next(self.serial)}=="] = number
        rows = self.expected[3 * number - 3 : 3 * number]
        call = f"javascript:__doPostBack('grid','{self._argument(number + 1)}')"
        pager = f'<a href="{call}">{self.label}</a>' * (3 * number < len(self.expected))
        return html(f"""<h1>Permits</h1>{ABOUT}<form method=post action="./Permits.aspx">
            <input type=hidden name=__VIEWSTATE value="{state}">
            <input type=hidden name=__EVENTTARGET><input type=hidden name=__EVENTARGUMENT>
            <select name=ward><option value=all selected>All wards</select>
            <input type=submit name=search value=Search>
            <table id=grid><thead><tr><th>Number<th>Work</thead>
            <tbody>{"".join(f"<tr><td>{n}<td>{work}" for n, work in rows)}</tbody></table>
            <div class=pager>{pager}</div></form>""")

    def _argument(self, number):
        return f"Page${number}" if self.is_numbered else "Page$Next"


@dataclass
class Jobs:
    """A job board with numbered pages, whose pay stands only in the list."""

    row: str = "job"
    pay: str = '<span class="pay">£{pay}</span>'
    duties: str = "duties"
    raise_by: int = 0
    featured: str = ""

    @property
    def expected(self):
        return [
            {
                "title": f"{word} warden",
                "duties": f"Walk the {word} woods each week and report on every fallen tree.",
                "town": f"{word}ford",
                "pay": f"{120 + n * 37 % 50 + self.raise_by}.00",
            }
            for n, word in enumerate(WORDS)
        ]

    def __call__(self, request):
        jobs, path = self.expected, urlsplit(request.path).path
        if path.startswith("/jobs/"):
            job = jobs[int(path.rpartition("/")[2])]
            return html(
                f'<h1>{job["title"]}</h1><p class="{self.duties}">{job["duties"]}</p>{ABOUT}'
            )
        if path != "/jobs":
            return Reply("Not found", 404)
        start = 4 * int(query(request).get("page", 1)) - 4
        rows = "".join(
            f'<li class="{self.row}"><a href="/jobs/{n}">{job["title"]}</a> '
            f'<span class="town">{job["town"]}</span> {self.pay.format(pay=job["pay"])}</li>'
            for n, job in list(enumerate(jobs))[start : start + 4]
        )
        return html(f"<h1>Jobs</h1>{self.featured}{ABOUT}<ul>{rows or 'No jobs found.'}</ul>")
