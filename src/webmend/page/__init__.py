"""This package answers questions about what one document shows, each question in one place."""

from webmend.page.document import Node, Page
from webmend.page.request import PageRequest

__all__ = ["Node", "Page", "PageRequest"]
