"""Availability says whether a thing can be ordered, by schema.org's terms or a shop's words."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, Literal, get_args

from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Ambiguous, Context, NoValue, Typed, quoted, short
from webmend.page import Node, Page
from webmend.page.text import text_of

Availability = Literal["in_stock", "out_of_stock", "preorder", "backorder"]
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
SOLD_OUT = (
    r"out[ -]of[ -]stock|sold[ -]?out|unavailable|discontinued|no stock"
    r"|(?:0|none) (?:\w+ )?(?:left|in stock|available)|hors stock"
    rf"|(?:{AVAILABLE}|stock) ?: (?:0|no|nein|non|nee|nao|nie|nej)(?! \w)"
    r"|ausverkauft|vergriffen|epuisee?s?|rupture|indisponi\w+|agotad[oa]s?|fuera de stock"
    r"|sin (?:stock|existencias)|esaurit[oa]|esgotad[oa]|(?:sem|fora de) (?:stock|estoque)"
    r"|uitverkocht|slutsald|slut i lager|udsolgt|utsolgt|loppu\w*|niedostepn[ya]|wyprzedan[ye]"
    r"|brak (?:w magazynie|na stanie|towaru)|vyprodano|vypredane|nedostupn\w+|elfogyott"
    r"|stoc epuizat|распродано|stokta yok|tukendi"
)
WORDING: dict[Availability, str] = {
    "preorder": r"pre-?\s?order\w*|pre-?sale|vorbestell\w+|pre-?command\w+|pre-?ven[td]a"
    r"|pre-?ordin\w+|pre-?encomenda|przedsprzedaz\w*|forhandsbok\w+|предзаказ",
    "backorder": r"back-?\s?order\w*|nachbestellt|lieferruckstand|en reapprovisionnement"
    r"|sur commande|bajo pedido|su ordinazione|nabestelling|под заказ",
    "out_of_stock": rf"(?:{NOT})(?: [\w']+){{0,3}}?[ -](?:{AVAILABLE})|{SOLD_OUT}",
    "in_stock": rf"{AVAILABLE}|(?:only )?[1-9]\d* (?:\w+ )?(?:left|remaining)|(?:low|limited) stock"
    r"|stock: [1-9]\d*|few left"
    r"|last (?:one|few)|ready to ship|nur noch [1-9]\d*|versandfertig"
    r"|ultimas unidades|add to (?:cart|basket|bag)|in den warenkorb|ajouter au panier",
}
PATTERNS = {state: re.compile(rf"\b(?:{words})\b") for state, words in WORDING.items()}
# "Available soon" and "tell me when it is in stock" do not say that it is.
HEDGED = re.compile(
    rf"\b(?:was|when|once|if|will be|soon|expected|due|check|bald|demnachst|voraussichtlich"
    r"|sobald|wenn|ab \d\S*|bientot|des que|proximamente|pronto|cuando|presto|binnenkort|wkrotce)"
    rf"(?: [\w']+){{0,3}}? (?:{AVAILABLE})\b"
    rf"|\b(?:{AVAILABLE})(?:\?| (?:soon|next|by|from|on(?= \d| \w+day)|in \d+"
    r"|again (?:on|in|soon)|in.stores? only|ab(?! lager)|a partir|dal|em breve|vanaf|wkrotce)\b)"
    rf"|\b(?:{NOT}|almost|nearly|fast|presque|casi|quasi|bijna|bientot|bald) (?:{SOLD_OUT})\b"
)
DENIED = re.compile(rf"\b(?:{NOT})(?: \w+){{0,3}} (?:{WORDING['preorder']}|{WORDING['backorder']})")
# Only what cannot be had now offers to say when it can.
WAITING_LIST = re.compile(
    r"\b(?:(?:tell|notify|e-?mail|alert|remind|let) me|get notified|benachrichtig\w+|prevenez-moi"
    r"|(?:m'|me )(?:avertir|alerter|prevenir)|avis[ae]-?me|avvisami|mail m(?:ij|e))"
    rf"(?:,? [\w']+){{0,7}}? (?:back(?: in stock)?|{AVAILABLE})\b"
)
ONLY_MORE = re.compile(r"\bplus que \d+")  # French for "only 3 left", with no negation in it


STOCK_NAME = re.compile(r"stock|availab|sold|status", re.I)
LACK_NAME = re.compile(r"sold|out|unavail", re.I)


class AvailabilityType(FieldType):
    choices = get_args(Availability)
    pattern = "|".join(choices)
    has_few_values = is_on_cards = True
    stability = 0.6
    excusing = ("out_of_stock",)
    structured_name = "availability"
    words = "availability stock"
    field_names = r"availability$|in_?stock$|stock_?status$|available$"

    def read(self, node: Node, context: Context) -> Availability:
        text = short(_wording(node))
        if not text:
            raise NoValue("the match has no text")
        if term := TERMS.get(re.sub(r"^\S*schema\.org/|[\s_-]", "", text.lower())):
            return term
        rest, offers_to_tell = WAITING_LIST.subn("|", ONLY_MORE.sub("1 left", _plain(text)))
        rest = DENIED.sub("|", HEDGED.sub("|", rest))
        states: set[Availability] = set()
        for state, pattern in PATTERNS.items():
            rest, count = pattern.subn("|", rest)
            if count:
                states.add(state)
        states = states & {"preorder", "backorder"} or states
        if offers_to_tell and not states:
            return "out_of_stock"
        if len(states) != 1:
            raise Ambiguous(f"{quoted(text)} does not say clearly whether it is in stock")
        return states.pop()

    def read_item(self, value: Any, context: Context) -> Typed:
        """A spider's flag means what its name says, as in `in_stock` and `sold_out`."""
        if isinstance(value, bool):
            in_stock = value != bool(LACK_NAME.search(context.meaning))
            return "in_stock" if in_stock else "out_of_stock"
        if not isinstance(value, str):
            raise NoValue("a number does not say whether it is in stock")
        return super().read_item(value, context)

    def fit(self, name: str, values: Sequence[Any]) -> int:
        return 3 * bool(STOCK_NAME.search(name) and self.reads_all(name, values))

    def may_be_in(self, attribute: str) -> bool:
        return attribute == "href" or super().may_be_in(attribute)


def _wording(node: Node) -> str:
    if node.text is None and node.element is not None and node.element.tag == "link":
        return node.element.get("href", "")
    return text_of(node)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.lower().replace("’", "'"))
    return unicodedata.normalize("NFC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters))


@cache
def says_sold_out(line: str) -> bool:
    """Tell whether a line of a page says that something is sold out."""
    with suppress(NoValue):
        state = AvailabilityType().read(Node(None, line), Context(Page("", b"")))
        return state == "out_of_stock" and line != "false"
    return False
