"""A length of time, for a number whose field says that it counts minutes."""

import re
from decimal import Decimal

from webmend.extract.values.context import Ambiguous, Context, quoted

ISO = re.compile(r"P(?:0Y)?(?:0M)?(?:(\d{1,4})D)?T(?:(\d{1,4})H)?(?:(\d{1,6})M)?(?:0+(?:\.0+)?S)?")
HOURS = r"(?:h|hrs?|hours?|std|stunden?|heures?|horas?|or[ae]|uur)"
WRITTEN = re.compile(
    rf"\D*?()(?<![.,/–-])(\d{{1,3}}) ?{HOURS}(?![a-z])\D{{0,12}}(?:(\d\d?)(?: ?m\D*)?)?", re.I
)


def minutes_in(text: str, context: Context) -> Decimal | None:
    """None where the text is no such duration, and so is read as any other number."""
    iso = ISO.fullmatch(text)
    match = iso or WRITTEN.fullmatch(text)
    if not match or not any(match.groups()):
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups())
    if re.search(r"\bmin(?:ute)?s\b", context.meaning):
        return Decimal((days * 24 + hours) * 60 + minutes)
    if iso:
        raise Ambiguous(f"{quoted(text)} is a duration: say in the field that it counts minutes")
    return None
