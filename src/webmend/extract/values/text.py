"""A node's text, as a reader sees it."""

from webmend.extract.results import Node


def text_of(node: Node) -> str:
    if node.text is not None or node.element is None:
        return " ".join((node.text or "").split())
    texts = node.element.xpath(".//text()[not(parent::script or parent::style)]")
    return " ".join("".join(texts).split())
