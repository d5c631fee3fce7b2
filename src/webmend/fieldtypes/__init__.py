"""Each field type holds all that is particular to it, and no other code asks for a type's name.

The module `price` defines `PriceType`, and so on, so a new type here is one new file. A project
gives its own type's import path in place of a name.
"""

import pkgutil
from functools import cache
from importlib import import_module
from inspect import isabstract

from webmend.errors import UsageError
from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Ambiguous, Context, NoValue
from webmend.plugins import load_plugin

__all__ = ["Ambiguous", "Context", "FieldType", "NoValue", "built_in_types", "field_type"]


@cache
def built_in_types() -> dict[str, FieldType]:
    """Return the types that come with webmend, by their names in a schema."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    classes = {
        name: vars(import_module(f"{__name__}.{name}")).get(f"{name.title().replace('_', '')}Type")
        for name in names
    }
    return {name: found() for name, found in classes.items() if found}


@cache
def field_type(name: str) -> FieldType:
    """Return the type with this built-in name or import path."""
    if "." not in name:
        return built_in_types()[name]
    found = load_plugin(name)
    if not (isinstance(found, type) and issubclass(found, FieldType)) or isabstract(found):
        fix = "subclass webmend.fieldtypes.FieldType, and give it a read() method"
        raise UsageError(f"{name} is not a field type", fix)
    return found()
