"""What each key has used."""

from datetime import timedelta
from typing import Any

from webmend.history.ledger import Ledger
from webmend.history.tables import now

USAGE = """
SELECT key, count(*) AS requests,
       count(*) FILTER (outcome = 'valid') AS valid,
       count(*) FILTER (outcome IN ('refused', 'over_limit')) AS refused,
       sum(attempts)::BIGINT AS attempts, sum(cost) AS cost, max(time) AS last_used
FROM api_calls WHERE time >= $1 AND ($2::VARCHAR IS NULL OR key = $2)
GROUP BY key ORDER BY key
"""


def usage(ledger: Ledger, days: int, key: str | None = None) -> list[dict[str, Any]]:
    return ledger.query(USAGE, now() - timedelta(days=days), key)
