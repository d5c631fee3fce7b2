"""Suspect records passed their checks, but their run's verdict holds them back."""

from collections.abc import Sequence

from webmend.history.ledger import Ledger

CARRIED = "carried"  # the rule for a record whose listing's row is in doubt
IS_DISMISSED = "coalesce(list_contains(dismissed::VARCHAR[], {family}), false)"
# A dismissal releases a family's suspects, but not its adverts. Carried values are in doubt for as
# long as the run has an alarm.
HELD_BACK = f"""(
    SELECT s.* FROM suspects AS s JOIN health AS h ON s.run = h.run AND s.time = h.judged
    WHERE CASE rule WHEN 'advert' THEN true WHEN '{CARRIED}' THEN NOT h.healthy
        ELSE NOT {IS_DISMISSED.format(family="s.family")} END
)"""


def held_back(ledger: Ledger, runs: Sequence[str]) -> dict[tuple[str, int], str]:
    """Give the rule that holds back each of these runs' records, by its attempt and position."""
    sql = f"SELECT attempt, position, rule FROM {HELD_BACK} WHERE run IN ?::VARCHAR[]"
    sql += f" ORDER BY rule != '{CARRIED}'"  # A record's own fault comes last, and so counts.
    return {(r["attempt"], r["position"]): r["rule"] for r in ledger.query(sql, list(runs))}
