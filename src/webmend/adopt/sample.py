"""Which of a watched spider's pages are kept."""

from collections import Counter
from collections.abc import Collection, Hashable
from typing import Self

from webmend.history.ledger import Ledger

EACH_SHAPE, MOST, AGAIN = 8, 40, 12  # for one callback in one run
FAMILIAR = f"""
    SELECT family, url FROM visits WHERE site = $1 GROUP BY family, url
    HAVING count(page) > 0 AND max(time) >= (
        SELECT coalesce(max(started), '-infinity') FROM runs WHERE site = $1 AND state = 'complete'
    )
    QUALIFY row_number() OVER (PARTITION BY family ORDER BY count(page) DESC, hash(url)) <= {AGAIN}
"""


class Sample:
    """A few of each shape, and some that were kept before: those show a page before and after."""

    def __init__(self, familiar: Collection[tuple[str, str]] = ()) -> None:
        self._familiar = set(familiar)
        self._shapes: Counter[tuple[str, Hashable]] = Counter()
        self._taken: Counter[str] = Counter()

    @classmethod
    def after_earlier_runs(cls, ledger: Ledger, site: str) -> Self:
        return cls([(row["family"], row["url"]) for row in ledger.query(FAMILIAR, site)])

    def takes(self, family: str, url: str, shape: Hashable) -> bool:
        if (family, url) in self._familiar:
            self._familiar.remove((family, url))
            return True
        # Once the sample is half full, the room that is left is for shapes that are new.
        allowed = EACH_SHAPE if self._taken[family] < MOST / 2 else 3
        if self._shapes[family, shape] >= allowed or self._taken[family] >= MOST:
            return False
        self._shapes[family, shape] += 1
        self._taken[family] += 1
        return True
