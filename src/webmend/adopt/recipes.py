"""A selector as the Python that a person pastes into a callback."""

import json
import re

from parsel import css2xpath

from webmend.project.selectors import Selector

IS_TEXT = re.compile(r"^[\w-]+\(|(?:/@[\w:-]+|/text\(\))(?:\[[^\]]*\])?\)?(?:\[\d+\])?$")


def recipe(selector: Selector, *, many: bool, start: str = "response") -> str:
    """An expression that gives the text, or a list of texts."""
    if selector.json_:
        holder = f".xpath({_quoted(f'string({selector.in_})')})" if selector.in_ else ""
        found = f"{start}{holder}.jmespath({_quoted(selector.json_)})"
    else:
        xpath = css2xpath(selector.css) if selector.css else selector.xpath or "."
        found = f"{start}.xpath({_quoted(xpath)})"
        found += "" if IS_TEXT.search(xpath) else '.xpath("normalize-space()")'
    if selector.regex:
        return f"{found}.{'re' if many else 're_first'}({_quoted(selector.regex)})"
    return f"{found}.{'getall' if many else 'get'}()"


def rows_recipe(selector: Selector) -> str:
    if selector.json_:
        return recipe(selector, many=True).removesuffix(".getall()")
    return (
        f"response.{'css' if selector.css else 'xpath'}({_quoted(selector.css or selector.xpath)})"
    )


def _quoted(text: str | None) -> str:
    return json.dumps(text, ensure_ascii=False)
