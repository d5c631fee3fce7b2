"""This module reads a PDF's text as a page."""

import html
import io
import logging

from webmend.page.limits import MAX_PAGE_BYTES, MAX_PDF_PAGES, Unreadable


def pdf_as_html(body: bytes) -> str:
    """Convert a PDF to HTML, with a <section> for each page and a <p> for each line."""
    sections = (
        "".join(f"<p>{html.escape(line)}</p>\n" for line in text.splitlines() if line.strip())
        for text in _texts(body)
    )
    return f"<html><body>{''.join(f'<section>{s}</section>' for s in sections)}</body></html>"


def _texts(body: bytes) -> list[str]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    texts, size = [], 0
    try:
        pages = PdfReader(io.BytesIO(body)).pages
        if len(pages) > MAX_PDF_PAGES:
            raise ValueError(f"it has more than {MAX_PDF_PAGES} pages")
        for page in pages:
            texts.append(page.extract_text())
            if (size := size + len(texts[-1])) > MAX_PAGE_BYTES:
                raise ValueError(f"its text is longer than {MAX_PAGE_BYTES >> 20} MB")
    except Exception as error:  # On a damaged file, pypdf raises errors of every kind.
        raise Unreadable(f"the PDF cannot be read: {error}") from error
    if not any(text.strip() for text in texts):
        raise Unreadable("the PDF holds no text: it may be a scan")
    return texts
