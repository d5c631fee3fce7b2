"""`v<N>.yaml` under `spiders/<site>/<family>/` says how one family's pages are retrieved."""

from typing import Annotated, Self
from urllib.parse import urljoin

import regex
from pydantic import Field as Setting
from pydantic import ValidationInfo, model_validator

from webmend.project.base import Model, Name, OneOrMany, Pattern, Stored, invalid, suggest
from webmend.project.engines import Browsing, Sending
from webmend.project.selectors import Selector
from webmend.project.site import target_of

PLACEHOLDER = regex.compile(r"\{(\w+)\}")


class Api(Model):
    """This is the call that a page makes for its data. It is fetched in place of the page."""

    match: Pattern = Setting(description="Searched for in the page's path and query")
    url: str = Setting(description="The API's address, with {1} or {name} for a group of `match`")

    @model_validator(mode="after")
    def _groups_exist(self) -> Self:
        pattern = regex.compile(self.match)
        groups = {*map(str, range(pattern.groups + 1)), *pattern.groupindex}
        for name in PLACEHOLDER.findall(self.url):
            if name not in groups:
                raise invalid(f"'match' has no group {name}", suggest(name, groups), "url")
        return self

    def address_for(self, page_url: str) -> str | None:
        """Return the API's URL for a page, or None if the pattern does not match the page."""
        found = regex.search(self.match, target_of(page_url), timeout=1)
        if not found:
            return None
        address = PLACEHOLDER.sub(
            lambda name: found[int(name[1]) if name[1].isdecimal() else name[1]] or "", self.url
        )
        return urljoin(page_url, address)


class Strategy(Sending, Browsing, Stored):
    """A strategy holds a family's settings, which override those of its site's engines.

    A model may have proposed it, so `${NAME}` is not expanded here: it must not reach secrets.
    """

    engines: Annotated[list[Name], OneOrMany] = Setting([], description="Only these, in this order")
    delay: float = Setting(0, ge=0, le=60, description="Slows the site's pace; never quickens it")
    api: Api | None = None
    markers: Annotated[list[Selector], OneOrMany] = Setting(
        [], description="A page that matches any of these passes, even a shell that embeds its data"
    )

    @model_validator(mode="after")
    def _engines_exist(self, info: ValidationInfo) -> Self:
        known = (info.context or {}).get("engines")
        for index, name in enumerate(self.engines):
            if known is not None and name not in known:
                problem = f"the site has no engine '{name}'"
                raise invalid(problem, suggest(name, known), "engines", index)
        return self

    @property
    def needs_browser(self) -> bool:
        return any(getattr(self, action) for action in Browsing.model_fields)
