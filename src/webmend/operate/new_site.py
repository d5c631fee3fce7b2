"""A person names the values on one page of a new site, and the scout goes on from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from pydantic import ValidationError

from webmend.crawl.fetcher import Fetcher, Guard
from webmend.errors import UsageError
from webmend.learn.links import absolute
from webmend.learn.pointing import Click
from webmend.operate.styles import Sheets, fetch_styles
from webmend.page import Page
from webmend.page.elements import lineage
from webmend.page.headline import headline_of
from webmend.page.labels import stated_label
from webmend.page.numbering import last_key
from webmend.page.text import text_of
from webmend.page.words import tokens
from webmend.project import Project
from webmend.project.schema import Schema
from webmend.repair.watched.output import type_of
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import KnownRecord
from webmend.secrets import scrub_url

NAME_WORDS = 3


@dataclass(frozen=True)
class PointedValue:
    """This is what a click shows, with a guess at its name and its type."""

    text: str
    name: str
    type: str
    link: str | None  # where it leads, if it is in a link

    @classmethod
    def of(cls, click: Click) -> Self:
        text, link = click.text or text_of(click.node), None
        if click.is_data:
            words = tokens(last_key(click.path))
        else:
            element = click.element
            anchor = next((one for one in lineage(element) if one.tag == "a"), None)
            link = None if anchor is None else absolute(click.page.base_url, anchor.get("href", ""))
            text = text or absolute(click.page.base_url, element.get("src", "")) or link or ""
            classes = (one.get("itemprop") or one.get("class", "") for one in lineage(element))
            own = "".join(next(filter(None, islice(classes, 2)), "").split()[:1])
            is_headline = headline_of(click.page) in [*lineage(element)]
            words = tokens(
                "title" if is_headline else stated_label(click.node, inline=False) or own
            )
        name = "_".join([word for word in words if word.isalpha()][:NAME_WORDS])
        return cls(text, name, type_of(name, [text]), link)


@dataclass(frozen=True)
class ExampleValue:
    name: str
    type: str
    text: str
    required: bool = True
    is_key: bool = False
    number: int = -1  # of the part of the page that shows it


@dataclass(frozen=True)
class SiteVisit:
    assignment: Assignment
    page: Page
    sheets: Sheets

    @classmethod
    def begin(cls, project: Project, name: str, url: str, guard: Guard | None) -> Self:
        if name in project.site_names():
            raise UsageError(f"there is a site '{name}' already", "choose another name")
        return cls._at(project, Assignment(name, url, guard=guard), url)

    def go_to(self, project: Project, url: str) -> Self:
        """Look at another page of the site. The scout still starts from the first."""
        return self._at(project, self.assignment, url)

    @classmethod
    def _at(cls, project: Project, assignment: Assignment, url: str) -> Self:
        name, site, guard = assignment.site, assignment.first_draft(project), assignment.guard
        with Fetcher(project, name, draft=site, guard=guard, trial=True) as fetcher:
            fetched = fetcher.fetch(url)
        if not fetched.valid_page:
            problem = f"{scrub_url(url)} gives no page ({fetched.outcome}: {fetched.reason})"
            raise UsageError(problem, "check the address; for a login, use `webmend scout`")
        page = fetched.valid_page.scrubbed()
        return cls(assignment, page, fetch_styles(project, name, site, [page], guard))

    def assignment_for(self, values: Sequence[ExampleValue], locale: str | None) -> Assignment:
        """Make a schema and an example of the values. Those that share a name are a list."""
        if not values or not all(value.name and value.text for value in values):
            raise UsageError("each value needs a name", "click a value on the page, and name it")
        texts: dict[str, list[str]] = {}
        for value in values:
            texts.setdefault(value.name, []).append(value.text)
        fields = {
            one.name: {
                "type": one.type,
                "required": one.required,
                "many": bool(texts[one.name][1:]),
            }
            for one in values
        }
        key = list(dict.fromkeys(one.name for one in values if one.is_key))
        try:
            schema = Schema.model_validate({"key": key, "fields": fields})
        except ValidationError as error:
            detail = error.errors()[0]
            raise UsageError(detail["msg"], detail.get("ctx", {}).get("fix", "")) from None
        record = {name: own if own[1:] else own[0] for name, own in texts.items()}
        clicks = {one.name: Click(self.page, one.number) for one in reversed(values)}
        path_of = self.page.root.getroottree().getpath
        places = {n: path_of(c.element) for n, c in clicks.items() if c.exists and not c.is_data}
        examples = [KnownRecord(self.page.url, record, places)]
        return replace(self.assignment, schema=schema, examples=examples, locale=locale)
