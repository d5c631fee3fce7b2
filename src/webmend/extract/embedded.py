"""The data that a page carries in a script or an attribute."""

import json
import re
from itertools import islice
from typing import Any

from webmend.extract.results import Node

OPENING = re.compile(r"""[=(:,]\s*(?=\{\s*"|\[\s*[{"\d])|JSON\.parse\(\s*(?=")""")
WRAPPING = re.compile(r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)?\s*")
ATTEMPTS = 50
_decode = json.JSONDecoder(strict=False).raw_decode


def data_in(node: Node) -> Any:
    """The node's JSON or, in a script such as `state = {...};`, its longest literal. Else None."""
    text = node.text if node.text is not None or node.element is None else node.element.text
    text = WRAPPING.sub("", text or "", count=1)
    starts = [0] if text.startswith(("{", "[")) else []
    starts = starts or [match.end() for match in islice(OPENING.finditer(text), ATTEMPTS)]
    longest, length, reached = None, 0, 0
    for start in starts:
        if start < reached:
            continue
        try:
            data, end = _decode(text, start)
            data = _decode(data)[0] if isinstance(data, str) else data
        except (ValueError, RecursionError):
            continue
        reached = end
        if end - start > length:
            longest, length = data, end - start
    return longest
