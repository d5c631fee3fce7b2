"""What a response shows at a glance: the words in which a skill says where it applies."""

import re

from webmend.crawl.retrieval.results import Fetched
from webmend.learn import links, rows
from webmend.page.controls import consent_clicks, login_form
from webmend.page.embedded import app_state, linked_data
from webmend.skills.playbook import GENERATOR


def signals_of(fetched: Fetched) -> set[str]:
    """Its outcome, the features of its markup, and the platform that it names."""
    page = fetched.page
    if page is None or page.json is not None:
        return {fetched.outcome}
    features = {
        "json_ld": linked_data(page),
        "app_state": app_state(page),
        "scripts": page.root.xpath("//script[not(contains(@type, 'json'))]"),
        "rows": rows.repeated(page),
        "paging": links.next_selector(page),
        "consent_button": consent_clicks([page], is_a_wall=False),
        "login_form": login_form(page),
    }
    generator = page.root.xpath("string(//meta[@name='generator']/@content)")
    platform = re.findall(r"[a-z]{2,20}", generator.lower())[:1]
    present = (name for name, found in features.items() if found)
    return {fetched.outcome, *present, *(GENERATOR + name for name in platform)}
