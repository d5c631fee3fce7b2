"""This module finds a page's forms, and what a browser would send with one."""

from lxml.html import FormElement

from webmend.page.document import Page


def forms_at(page: Page, xpath: str) -> list[FormElement]:
    found = page.root.xpath(xpath)
    return [one for one in found if isinstance(one, FormElement)] if isinstance(found, list) else []


def inputs_of(form: FormElement) -> list[list[str]]:
    """List the names and values of a form's inputs, without its buttons."""
    buttons = set(form.xpath(".//input[@type='button']/@name"))
    return [[name, value] for name, value in form.form_values() if name not in buttons]
