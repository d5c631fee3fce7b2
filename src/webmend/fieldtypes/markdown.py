"""Markdown is made from the sanitised HTML."""

from webmend.fieldtypes.html import HtmlType
from webmend.fieldtypes.values import Context, NoValue
from webmend.page import Node


class MarkdownType(HtmlType):
    def read(self, node: Node, context: Context) -> str:
        from markdownify import markdownify

        clean = super().read(node, context)
        try:
            # Without the escapes, a page's "<script>" in plain words would come out as a tag.
            return markdownify(clean, heading_style="ATX", bullets="-", escape_misc=True).strip()
        except RecursionError:
            raise NoValue("the markup is nested too deep for Markdown") from None
