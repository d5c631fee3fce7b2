"""This module says what a browser would send with a form."""

from lxml.html import FormElement


def inputs_of(form: FormElement) -> list[list[str]]:
    """List the names and values of a form's inputs, without its buttons."""
    buttons = set(form.xpath(".//input[@type='button']/@name"))
    return [[name, value] for name, value in form.form_values() if name not in buttons]
