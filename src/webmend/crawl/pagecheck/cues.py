"""Notices in a site's own words, which no list of phrases foresees.

Single words prove nothing, so several must agree, on a page that is also built like a notice.
"""

import re

from webmend.crawl.pagecheck.notice import Notice
from webmend.crawl.pagecheck.response import PageVerdict
from webmend.history.tables import Outcome
from webmend.page.words import Wording

GATE = re.compile(r"(?<![a-z])(?:gate|challenge|verif|guard|shield|waf\b|antibot|bot\b|queue)")
MACHINERY = "//script/@src | //form/@action | //iframe/@src | //div/@id"
NOINDEX = "//meta[@name='robots'][contains(@content, 'noindex')] | //meta[@http-equiv='refresh']"
CUES: dict[Outcome, Wording] = {
    "blocked": Wording(r"""
        verif; automat(?:ed|is|iz); check(?:ing)?\b; (?:über)?prüf; comprob; controle; human\b
        humain; mensch\b; (?:ro)?bots?\b; security; sicherheit; sécurité; seguridad; safe\b
        your browser; ihr\w* browser; navigateur; navegador
        traffic; trafic; suspicious; verdächtig; suspect; slider; puzzle; captcha; challenge
        hold (?:the|down); gedrückt; maintenez; select (?:all|every|each); last step; to continue
        stand by; redirected; your turn; estimated wait; patience; queue; your location
        refused; denied; block(?:ed|ing); gesperrt; eingeschränkt; zugriff; serve visitors
        your (?:network|ip|request); this request; reference; a moment; few seconds
    """),
    "rate_limited": Wording(r"""
        too (?:fast|quick|often|many); zu schnell; trop vite; wait a minute; requests; limit
    """),
    "login_wall": Wording(r"""
        (?:sign|log).?(?:in|on)\b; account; password; passwort; subscribe\b; subscriber; members
        customers; registered; anmeld; einlogg; abonn; connectez; sesión; your email
    """),
    "consent_wall": Wording(r"""
        cookies; consent; vendors; partners; tracking; on your device; agree; accept; choice
        privacy; kakor; tillåt; toestemming; gebruiken; einwillig; zustimm
    """),
    "server_error": Wording(r"""
        error; fehler; erreur; snag; trouble; maintenance; wartung; störung; outage; try again
        our (?:team|engineers|side|end); n't work; not be (?:processed|completed); temporar
        vorübergehend; nicht erreichbar; problem
    """),
    "not_found": Wording(r"""
        lost\b; gone\b; dead end; broken; out of date; missing; no (?:such|page); no longer
        any ?more; unknown (?=product|page|item)
        (?:this|that|the) (?:page|link|address|item|product); moved; removed; mistyped; typo
        wrong turn; seite; verschoben; gelöscht; nichts; nicht mehr; ce produit
        cette page; n'est plus; página; ya no; pagina
    """),
}


def judge_cues(notice: Notice) -> PageVerdict | None:
    if notice.is_search or notice.address.is_a("login_wall"):
        return None
    found = {outcome: cues.find_all(notice.text) for outcome, cues in CUES.items()}
    root = notice.page.root
    stands_alone = len(root.xpath("descendant::a[position() < 3]")) < 2
    if stands_alone and (gate := GATE.search(" ".join(root.xpath(MACHINERY)).lower())):
        found["blocked"].append(gate[0])
    outcome = max(found, key=lambda name: len(found[name]))
    is_a_notice = stands_alone or root.xpath(NOINDEX) or not notice.heading_may_be_a_name()
    if len(cues := found[outcome]) < 2 or not is_a_notice:
        return None
    return PageVerdict(outcome, f"it is built like a notice, and says '{', '.join(cues)}'")
