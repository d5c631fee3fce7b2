"""A role says what an amount is if not the price to pay, going by its words or its markup."""

import re
from enum import Enum
from functools import lru_cache

from webmend.page.money import PRICE_WORDS, Amount


class Role(Enum):
    FORMER = "a former price"
    SAVING = "a saving"
    INSTALMENT = "an instalment"
    UNIT = "a unit price"
    FEE = "a fee or a threshold"
    OFFER = "a conditional offer"
    ESTIMATE = "an estimate or a total"
    LOWEST = "the lowest of several prices"


def _ending(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{words})[\s:.*]*$", re.I)


def _starting(words: str) -> re.Pattern[str]:
    return re.compile(rf"[\s*]*(?:{words})", re.I)


PER = r"(?:/|(?:per|pro|je|par|por|al|a|the|le|au|el|za|im|each|every)\b)\s?"
MEASURE = (
    r"(?:kg|kilo\w*|g|gr|gram\w*|l|ltr?|lit(?:re|er|ro)s?|[mc]l|m[²³23]?|qm|met(?:re|er|ro)s?|lbs?"
    r"|oz|ounce|fl\.? ?oz|sq\.? ?\w+|ft|count|wash|sheets?|min|кг|л)(?!\w)"
)
PERIOD = r"(?:mo|mth|month|wk|week|monat|mois|m[eê]se?|maand|mnd|mån|mies\w*|kk|мес\w*)s?\b"
DELIVERY = (
    r"(?:shipping|delivery|postage|p&p|handling|versand\w*|lieferung|livraison|frais de port"
    r"|env[ií]o|spedizione|verzend\w*|portes|frete|dostawa|frakt|доставка|deposit|pfand|fee"
    r"|surcharge|gift ?wrap\w*|eco-?part\w*|éco-?part\w*)"
    r"(?: (?:fee|costs?|charges?|price))?"
)
BEFORE = {
    Role.FORMER: _ending(
        r"\b(?:was|were|previously|formerly|originally|rrp|msrp|srp|uvp|pvpr|statt|vorher|bisher"
        r"|avant|au lieu de|antes|prima|anziché|invece di|voorheen|adviesprijs|tidigare|før|было"
        r"|(?:reduced|down) from|instead of|compare at|reg\.|orig\.|ursprünglich|listenpreis"
        r"|(?:old|list|original|previous|former|retail|usual|was|compare.at) price|list:"
        r"|streichpreis|(?:alter|ehemaliger) preis|ancien prix"
        r"|prix (?:initial|barré|conseillé|d.origine)"
        r"|pre[cç]i?o (?:anterior|original)|prezzo (?:di listino|precedente)|stara cena)"
    ),
    Role.SAVING: _ending(
        r"\b(?:save|saves?d|savings?|discount|spar(?:en|e|st)(?: sie)?|ersparnis|rabatt|économi\w+"
        r"|remise|ahorr\w+|risparmi\w*|sconto|bespaar\w*|korting|poup\w+)(?: up to| of| de)?"
        r"|(?:^|[(:]|[^\W\d] )[-−](?!\s)"
    ),
    Role.INSTALMENT: _ending(
        r"\b(?:[2-9]|\d\d) ?[x×](?: de| sans frais(?: de)?)?|\bmonthly|\bmonatlich"
        rf"|^\s*{PER}{PERIOD}"
        r"|\b(?:payments?|instal+ments?|raten|fois|cuotas|mensualités|rate|parcelas)"
        r"(?: [\w-]+){0,2} (?:of|à|zu|von|de|da)"
    ),
    Role.UNIT: _ending(
        rf"\b(?:unit price|grundpreis|(?:{PRICE_WORDS}) {PER}{MEASURE})|\d ?{MEASURE} ?="
    ),
    Role.FEE: _ending(
        rf"(?<!free )(?<!gratis )(?<!kostenloser )(?<!kostenlose )\b{DELIVERY}"
        r"(?: (?:from|ab|dès|is|of|for|only))?|\+|\b(?:plus|zzgl|dont|spend|over|above"
        r"|subtotal|(?<!to )(?:basket|cart))|(?:^|[,(]) ?(?:vat|tax|mwst)\.?:"
    ),
    Role.OFFER: _ending(r"\b(?:[2-9]|\d\d) (?:for|für|pour|por|voor)|\bmembers?(?: price| pay)?"),
    Role.ESTIMATE: _ending(r"\b(?:approx\w*|about|ca|circa|environ|ungefähr|aprox\w*)|[≈]"),
    Role.LOWEST: _ending(
        r"\b(?:from|starting at|starts at|as low as|up to|ab|dès|à partir de|desde|a partir de"
        r"|a partire da|da|vanaf|od|från|fra|alkaen|от)"
    ),
}
AFTER = {
    Role.SAVING: _starting(
        r"(?:off|discount|cashback|rabatt|gespart|de (?:réduction|remise|descuento)|di sconto"
        r"|korting|voucher|coupon|gutschein)\b(?!:| ?\W?\d)"
    ),
    Role.INSTALMENT: _starting(
        rf"(?:\w{{3}} ?)??{PER}{PERIOD}|[x×] ?\d+ ?(?:{PERIOD}|or\b)"
        r"|(?:monthly|monatlich|mtl|pcm|p/m)\b(?! (?:payment|plan|instal))"
    ),
    Role.UNIT: _starting(rf"(?:\w{{3}} ?)??{PER}(?:\d+ ?)?{MEASURE}"),
    Role.FEE: _starting(rf"(?:for |de )?{DELIVERY}\s*(?:$|[,.;)])"),
    Role.FORMER: _starting(r"\(?(?:rrp|msrp|uvp)\)?\s*$"),
    Role.ESTIMATE: _starting(r"in total\b"),
    Role.OFFER: _starting(r"(?:with (?:code|coupon|voucher)|for members|when you)\b"),
}
APIECE = _starting(r"(?:each|ea\.?|(?:/|per |pro |par |por )[\w .]+)\)")  # in brackets
# These words occur in a class or an id, and in a field's name or description.
NAMED = {
    Role.FORMER: r"was|old|former|previous|original|compare|rrp|msrp|uvp|list price|price list"
    r"|before (?!tax|vat|ship|deliv)|before$|struck|strike\w*|crossed",
    Role.SAVING: r"savings?|saved?|discount amount",
    Role.INSTALMENT: r"instal+ments?|monthly|month|weekly|financ\w+|subscription|rent"
    r"|salary|wages?",
    Role.UNIT: rf"unit price|price unit|base price|(?:per|by) (?:{MEASURE}|weight|measure)",
    Role.FEE: rf"(?<!free ){DELIVERY}|fees",
    Role.OFFER: r"members?|multi ?buy|coupon|voucher",
    Role.LOWEST: r"from price|price from|lowest|starting|cheapest|minimum",
}
NET = re.compile(
    r"\b(?:ex|exc|excl\w*|exkl|zzgl|plus|without|before|ohne|hors|sin|senza)\.? ?(?:of )?"
    r"(?:vat|tax\w*|gst|mwst|ust|btw|iva|tva)|\+ ?(?:vat|iva|gst)|\b(?:ht|netto|net price)\b",
    re.I,
)
GROSS = re.compile(
    r"\b(?:inc|incl\w*|inkl|with|after|mit|con)\.? ?(?:of )?(?:vat|tax\w*|gst|mwst|ust|btw|iva|tva)"
    r"|\b(?:ttc|brutto|gross|(?:vat|tax|iva) inclu\w+)\b",
    re.I,
)


def role_of(amount: Amount) -> Role | None:
    return _role(amount.before.lstrip(), amount.after.rstrip())


@lru_cache(maxsize=4096)
def _role(before: str, after: str) -> Role | None:
    if before.rstrip().endswith("(") and APIECE.match(after):
        return Role.UNIT
    following = (role for role, words in AFTER.items() if after and words.match(after))
    leading = (role for role, words in BEFORE.items() if before and words.search(before))
    return next(following, None) or next(leading, None)


@lru_cache(maxsize=4096)
def roles_named(words: str) -> frozenset[Role]:
    return frozenset(role for role, names in NAMED.items() if re.search(rf"\b(?:{names})\b", words))


def tax_basis(words: str) -> str | None:
    """Return "net" or "gross", whichever the words state first, or None."""
    bases = {"net": NET, "gross": GROSS}
    found = [(m.start(), name) for name, pattern in bases.items() if (m := pattern.search(words))]
    return min(found)[1] if found else None


CURRENT = re.compile(
    r"\b(?:now|sale|current|special|final|discounted|reduced|promo|actual|jetzt|maintenant|ahora"
    r"|por|voor)\b",
    re.I,
)

# In a class these may well mean the price to pay. In JSON they stand beside a lower one.
USUAL = re.compile(r"\b(?:list|regular|base|before)\b")
