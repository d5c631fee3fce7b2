"""Suspect records passed their checks, but their run's verdict holds them back."""

CARRIED = "carried"  # the rule for a record whose listing's row is in doubt
IS_DISMISSED = "coalesce(list_contains(dismissed::VARCHAR[], {family}), false)"
# A dismissal releases a family's suspects, but not its adverts. Carried values are in doubt for as
# long as the run has an alarm.
HELD_BACK = f"""(
    SELECT s.* FROM suspects AS s JOIN health AS h ON s.run = h.run AND s.time = h.judged
    WHERE CASE rule WHEN 'advert' THEN true WHEN '{CARRIED}' THEN NOT h.healthy
        ELSE NOT {IS_DISMISSED.format(family="s.family")} END
)"""
# This gives one rule for each record of the runs in $1. Its own fault counts before a carried one.
HELD_RECORDS = f"""(
    SELECT attempt, position, coalesce(max(rule) FILTER (rule != '{CARRIED}'), '{CARRIED}') AS rule
    FROM {HELD_BACK} WHERE run IN $1::VARCHAR[] GROUP BY ALL
)"""
