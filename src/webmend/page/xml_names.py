"""These functions rewrite the names in an XPath to those that a parsed page has.

A parsed page knows no namespaces: `dc:creator` is simply a name, and all names are in lower case.
"""

import re
from functools import lru_cache

_LITERAL = r"""'[^']*'|"[^"]*\""""
_NAME = r"[^\W\d][\w.-]*+"
_PSEUDO_CLASS = "(?:first|last|only)-(?:child|of-type)"  # CSS in place of XPath stays an error.
PREFIXED = re.compile(rf"{_LITERAL}|(?<![\w.-])({_NAME}:)(?!{_PSEUDO_CLASS})({_NAME}|\*)(?!\s*\()")
# A literal is left alone, unless a name is compared with it.
CASED = re.compile(rf"(name\(\s*\.?\s*\)\s*!?=\s*(?:{_LITERAL})|[A-Z]+)|{_LITERAL}")
FROM_THE_ROOT = re.compile(rf"{_LITERAL}|((?:^|[(\[|,=])\s*)/(?!html\b)(?={_NAME})")
LOCAL_NAME = re.compile(r"local-name\(\s*\.?\s*\)")
AFTER_THE_PREFIX = (
    "substring(name(), string-length(substring-before(name(), ':')) + contains(name(), ':') + 1)"
)


def without_namespaces(xpath: str) -> str:
    """Turn each prefixed name into a test that needs no declared namespace."""

    def test(found: re.Match[str]) -> str:
        if found[2] == "*":
            return f"*[starts-with(name(), '{found[1]}')]"
        return f"*[name()='{found[0]}']" if found[1] else found[0]

    return PREFIXED.sub(test, xpath)


@lru_cache(maxsize=1024)
def for_xml(xpath: str) -> tuple[str, ...]:
    """Return the XPaths to try in turn on XML, for one that is written as the document reads.

    To `local-name()` a prefix is at first part of the name, since stored selectors rely on that.
    """
    # The parser lowers only ASCII letters, as the method of bytes does.
    xpath = CASED.sub(lambda m: m[1].encode().lower().decode() if m[1] else m[0], xpath)
    xpath = FROM_THE_ROOT.sub(lambda m: m[0] if m[1] is None else f"{m[1]}/html/body/", xpath)
    return tuple(dict.fromkeys([xpath, LOCAL_NAME.sub(AFTER_THE_PREFIX, xpath)]))
