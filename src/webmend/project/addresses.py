"""A site's addresses are its start URLs and its families' patterns, which a repair may change."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import yaml

from webmend.errors import UsageError
from webmend.project import yamlfile
from webmend.project.base import Model
from webmend.project.site import Site


class Addresses(Model):
    start_urls: list[str]
    patterns: dict[str, str]  # by family

    @classmethod
    def of(cls, site: Site) -> Self:
        patterns = {name: rule.match for name, rule in site.families.items()}
        return cls(start_urls=site.start_urls, patterns=patterns)

    def on(self, site: Site) -> Site:
        """Return the site with these addresses."""
        families = {
            name: rule.model_copy(update={"match": self.patterns.get(name, rule.match)})
            for name, rule in site.families.items()
        }
        # A copy would keep the patterns that the site has compiled.
        fields: dict[str, Any] = dict(site) | {"start_urls": self.start_urls, "families": families}
        return Site.model_construct(**fields)

    def undoing(self, before: Self, after: Self) -> Self:
        """Take back a change, except where a person has since written something else."""
        starts = before.start_urls if self.start_urls == after.start_urls else self.start_urls
        patterns = {
            name: before.patterns[name] if match == after.patterns.get(name) else match
            for name, match in self.patterns.items()
        }
        return self.model_copy(update={"start_urls": starts, "patterns": patterns})

    def written_into(self, content: bytes, path: Path) -> bytes:
        """Return a site file with these addresses, keeping its comments and its layout."""
        site = yamlfile.parse(content, Site, path)
        text, wanted = content.decode("utf-8-sig"), self.on(site)
        try:
            for start, end, new in sorted(self._edits(text, Addresses.of(site)), reverse=True):
                text = text[:start] + new + text[end:]
            if yamlfile.parse(text.encode(), Site, path).model_dump() == wanted.model_dump():
                return text.encode()
        except (KeyError, UsageError):
            pass  # The value comes from an anchor, so the file is written anew.
        return yamlfile.dump(wanted)

    def _edits(self, text: str, old: "Addresses") -> Iterator[tuple[int, int, str]]:
        top = _pairs(yaml.compose(text, Loader=yaml.BaseLoader))
        if self.start_urls != old.start_urls:
            key, value = top["start_urls"]
            is_a_block = isinstance(value, yaml.SequenceNode) and not value.flow_style
            end = (value.value[-1] if is_a_block else value).end_mark
            yield key.end_mark.index, end.index, f": [{', '.join(map(_quoted, self.start_urls))}]"
        for name, match in old.patterns.items():
            if (new := self.patterns.get(name, match)) != match:
                _, value = _pairs(_pairs(top["families"][1])[name][1])["match"]
                yield value.start_mark.index, value.end_mark.index, _quoted(new)


def _pairs(mapping: Any) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    return {key.value: (key, value) for key, value in mapping.value}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
