"""This module writes the learner's XPaths as CSS. It may be loose: each result is then tested."""

import re
from collections.abc import Iterator

QUOTED = r"""('[^']*'|"[^"]*")"""
NAME = r"-?[A-Za-z_][\w-]*"
STEP = re.compile(r"(following-sibling::)?([\w-]+|\*)((?:\[.*\])?)", re.S)
# A class is first tried as a whole word, as a person would write it.
BY_NAME = [
    (rf"@class='({NAME})'", r".\1"),
    (rf"contains\(@class, '({NAME})(?<![_-])'\)", r".\1"),
]
TESTS = [
    (rf"has-class\('({NAME})'\)", r".\1"),
    (rf"contains\(concat\(' ', @class, ' '\), ' ({NAME}) '\)", r".\1"),
    (rf"@id='({NAME})'", r"#\1"),
    (rf"@({NAME}) ?= ?{QUOTED}", r"[\1=\2]"),
    (rf"contains\(@({NAME}), ?{QUOTED}\)", r"[\1*=\2]"),
    (rf"starts-with\(@({NAME}), ?{QUOTED}\)", r"[\1^=\2]"),
    (rf"@({NAME})", r"[\1]"),
    (rf"normalize-space\(\.?\) ?= ?{QUOTED}", r":contains(\1)"),
    (rf"contains\(\., ?{QUOTED}\)", r":contains(\1)"),
    (r"(\d+)", r":nth-of-type(\1)"),
    (r"last\(\)", ":last-of-type"),
]


def split_outside_brackets(text: str, sign: str) -> list[str]:
    parts, depth = [""], 0
    for token in re.findall(rf"{QUOTED[1:-1]}|.", text, re.S):
        depth += (token in "[(") - (token in "])")
        if token == sign and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def as_css(xpath: str) -> Iterator[str]:
    """Yield CSS for an XPath that selects elements, or nothing if CSS cannot say it."""
    if xpath == ".":
        yield ":scope"
    for tests in ([*BY_NAME, *TESTS], TESTS):
        try:
            branches = [_path(path, tests) for path in split_outside_brackets(xpath, "|")]
        except ValueError:
            return
        yield ", ".join(re.sub(r"^> ", "", branch) for branch in branches)
        if all(branch.startswith("> ") for branch in branches):
            yield ", ".join(f":scope {branch}" for branch in branches)


def _path(xpath: str, tests: list[tuple[str, str]]) -> str:
    css, combinator = "", " > "
    steps = split_outside_brackets(re.sub(r"^\((.*)\)\[1\]", r"\1", xpath), "/")
    for step in steps[1:] if steps[0] in ("", ".") else steps:
        if not step:
            combinator = " "
            continue
        if step == ".." and len(split_outside_brackets(css.strip(), " ")) == 1:
            css = f" :has(> {css.strip()})"
            continue
        if not (found := STEP.fullmatch(step)):
            raise ValueError(step)
        sibling, tag, predicates = found.groups()
        if sibling:
            combinator = " + " if predicates.startswith("[1]") else " ~ "
            predicates = predicates.removeprefix("[1]")
        marks = "".join(_test(one, tests) for one in _predicates(predicates))
        css += combinator + (marks if tag == "*" and marks else tag + marks)
        combinator = " > "
    if not css:
        raise ValueError(xpath)
    return css.strip()


def _predicates(text: str) -> Iterator[str]:
    for predicate in split_outside_brackets(text.replace("][", "]\0["), "\0") if text else ():
        yield from predicate[1:-1].replace("\0", "").split(" and ")


def _test(predicate: str, tests: list[tuple[str, str]]) -> str:
    for pattern, css in tests:
        if found := re.fullmatch(pattern, predicate):
            return found.expand(css)
    if found := re.fullmatch(r"not\((.*)\)", predicate):
        return f":not({_test(found[1], tests)})"
    inner = re.sub(r"/(@[\w-]+)$", r"[\1]", predicate)
    return f":has({_path(inner, tests)})"
