"""This package writes selectors for what a person has clicked on: values, rows and links.

One click fits many selectors. They are ranked by the other pages and by what was recorded before,
and each further click rules some out.
"""

from collections.abc import Sequence

from webmend.extract.results import ROWS
from webmend.learn.pointing.clicks import Click, PointingTask
from webmend.learn.pointing.fields import field_selectors
from webmend.learn.pointing.links import link_selectors
from webmend.learn.pointing.rows import row_selectors
from webmend.project.selectors import Selector

__all__ = ["Click", "PointingTask", "selectors_for"]


def selectors_for(task: PointingTask, clicks: Sequence[Click]) -> list[Selector]:
    """Return selectors that reach every click and that read different things, the best first."""
    if task.target.name == ROWS:
        return row_selectors(task, clicks)
    is_a_link = not task.target.is_field and task.target.kind.is_address
    return (link_selectors if is_a_link else field_selectors)(task, clicks)
