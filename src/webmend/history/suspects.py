"""Suspect records passed their checks, but their run's verdict holds them back."""

from collections.abc import Sequence

from webmend.history.ledger import Ledger

IS_DISMISSED = "coalesce(list_contains(dismissed::VARCHAR[], {family}), false)"
# A dismissal releases a family's suspects, but not its adverts.
HELD_BACK = f"""(
    SELECT s.* FROM suspects AS s JOIN health AS h ON s.run = h.run AND s.time = h.judged
    WHERE rule = 'advert' OR NOT {IS_DISMISSED.format(family="s.family")}
)"""


def held_back(ledger: Ledger, runs: Sequence[str]) -> dict[tuple[str, int], str]:
    """Give the rule that holds back each of these runs' records, by its attempt and position."""
    sql = f"SELECT attempt, position, rule FROM {HELD_BACK} WHERE run IN ?::VARCHAR[]"
    return {(r["attempt"], r["position"]): r["rule"] for r in ledger.query(sql, list(runs))}
