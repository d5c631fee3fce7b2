"""Cloudflare hides e-mail addresses, and its script puts them back. This module does the same."""

from lxml.html import HtmlElement

LINK = "/cdn-cgi/l/email-protection#"


def reveal_addresses(root: HtmlElement, source: str) -> None:
    if "data-cfemail" not in source and LINK not in source:
        return
    for holder in root.xpath("//*[@data-cfemail]"):
        holder.text = _decoded(holder.get("data-cfemail"))
        if holder.get("href"):
            holder.set("href", f"mailto:{holder.text}")
    for link in root.xpath("//a[contains(@href, $link)]", link=LINK):
        link.set("href", f"mailto:{_decoded(link.get('href').partition('#')[2])}")


def _decoded(code: str) -> str:
    """Each byte is XORed with the first. A damaged code gives no address, not the placeholder."""
    try:
        key, *rest = bytes.fromhex(code)
        address = bytes(byte ^ key for byte in rest).decode()
    except ValueError:
        return ""
    return address if address.isprintable() else ""
