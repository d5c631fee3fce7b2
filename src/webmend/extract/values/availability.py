"""Whether a thing can be ordered, from schema.org's terms or from a shop's own wording."""

import re
import unicodedata

from webmend.extract.results import Node
from webmend.extract.values.context import Ambiguous, Context, NoValue, quoted
from webmend.extract.values.text import text_of
from webmend.project.schema import Availability

TERMS: dict[str, Availability] = {
    **dict.fromkeys(("instock", "limitedavailability", "onlineonly", "true"), "in_stock"),
    **dict.fromkeys(("outofstock", "soldout", "discontinued", "oos", "false"), "out_of_stock"),
    **dict.fromkeys(("preorder", "presale"), "preorder"),
    "backorder": "backorder",
}
# All wording is lower case and without accents, as `_plain` leaves it.
AVAILABLE = (
    r"in[ -]stock|available|auf lager|am lager|lagernd|vorratig|lieferbar|verfugbar|erhaltlich"
    r"|en stock|disponibles?|disponibil[ei]?|disponivel|en existencias?|hay (?:stock|existencias)"
    r"|em (?:stock|estoque)|in magazzino|op voorraad|leverbaar|beschikbaar|verkrijgbaar|i lager"
    r"|pa lager|varastossa|saatavilla|dostepn[ya]|w magazynie|na stanie|skladem|skladom|na sklade"
    r"|raktaron|in stoc|в наличии|в наявності|stokta(?! yok)"
)
NOT = (
    r"not|no|never|\w+n't|nicht|kein\w*|pas|plus|non|nao|niet|geen|inte|ej|ikke|ei|nie|neni|nincs"
    r"|nu|нет|не|немає"
)
WORDING: dict[Availability, str] = {
    "preorder": r"pre-?\s?order\w*|pre-?sale|vorbestell\w+|pre-?command\w+|pre-?ven[td]a"
    r"|pre-?ordin\w+|pre-?encomenda|przedsprzedaz\w*|forhandsbok\w+|предзаказ",
    "backorder": r"back-?\s?order\w*|nachbestellt|lieferruckstand|en reapprovisionnement"
    r"|sur commande|bajo pedido|su ordinazione|nabestelling|под заказ",
    "out_of_stock": rf"(?:{NOT})(?: [\w']+){{0,3}}? (?:{AVAILABLE})|out[ -]of[ -]stock|sold[ -]?out"
    r"|unavailable|discontinued|no stock|(?:0|none) (?:\w+ )?(?:left|in stock|available)"
    r"|(?:in stock|available|stock): (?:0|no)|ausverkauft|vergriffen|epuisee?s?|rupture"
    r"|indisponi\w+|agotad[oa]s?|sin (?:stock|existencias)|fuera de stock|esaurit[oa]|esgotad[oa]"
    r"|(?:sem|fora de) (?:stock|estoque)|uitverkocht|slutsald|slut i lager|udsolgt|utsolgt"
    r"|loppu\w*|niedostepn[ya]|wyprzedan[ye]|brak(?: w magazynie| na stanie)?|vyprodano|vypredane"
    r"|nedostupn\w+|elfogyott|stoc epuizat|распродано|stokta yok|tukendi",
    "in_stock": rf"{AVAILABLE}|(?:only )?[1-9]\d* (?:\w+ )?(?:left|remaining)|(?:low|limited) stock"
    r"|few left|last (?:one|few)|ready to ship|nur noch [1-9]\d*|versandfertig|ultimas unidades"
    r"|add to (?:cart|basket|bag)|in den warenkorb|ajouter au panier",
}
PATTERNS = {state: re.compile(rf"\b(?:{words})\b") for state, words in WORDING.items()}
# "Available soon" and "tell me when it is in stock" do not say that it is.
LATER = re.compile(
    r"\b(?:soon|when|once|if|will|expected|due|notify|check|yet|almost|nearly|(?:available|stock)"
    r" (?:from|on|in \d|again|in store)|bald|demnachst|voraussichtlich|sobald|wenn|ab|fast|bientot"
    r"|presque|a partir|des que|proximamente|pronto|cuando|casi|presto|quasi|dal|em breve|bijna"
    r"|binnenkort|vanaf|wkrotce)\b|\?"
)
ONLY_MORE = re.compile(r"\bplus que \d+")  # French for "only 3 left", with no negation in it


def read_availability(node: Node, context: Context) -> Availability:
    text = _wording(node)
    if not text:
        raise NoValue("the match has no text")
    if term := TERMS.get(re.sub(r"^\S*schema\.org/|[\s_-]", "", text.lower())):
        return term
    states, rest = set(), ONLY_MORE.sub("1 left", _plain(text))
    for state, pattern in PATTERNS.items():
        if state in ("preorder", "backorder") and _is_denied(pattern, rest):
            raise Ambiguous(f"{quoted(text)} only says how it cannot be ordered")
        rest, count = pattern.subn("|", rest)
        if count:
            states.add(state)
    if later := states & {"preorder", "backorder"}:
        states = later
    if len(states) != 1 or (states == {"in_stock"} and _is_hedged(rest)):
        raise Ambiguous(f"{quoted(text)} does not say clearly whether it is in stock")
    state = states.pop()
    if state == "out_of_stock" and re.search(
        rf"\b(?:{NOT}|almost|nearly|fast|presque|casi|quasi|bijna|bientot|bald) \|", rest
    ):
        raise Ambiguous(f"{quoted(text)} does not say clearly whether it is in stock")
    return state


def _is_denied(pattern: re.Pattern[str], text: str) -> bool:
    match = pattern.search(text)
    return bool(match and re.search(rf"\b(?:{NOT})(?: \w+){{0,3}} $", text[: match.start()]))


def _is_hedged(rest: str) -> bool:
    return bool(LATER.search(rest.replace("|", "available")))


def _wording(node: Node) -> str:
    is_link = node.text is None and node.element is not None and node.element.tag == "link"
    return node.element.get("href", "") if is_link and node.element is not None else text_of(node)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.lower().replace("’", "'"))
    return unicodedata.normalize("NFC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters))
