"""This package is a small client for language models, whichever provider serves them."""

from webmend.repair.llm.client import Client, NoAnswerError
from webmend.repair.llm.messages import Finished, Tool

__all__ = ["Client", "Finished", "NoAnswerError", "Tool"]
