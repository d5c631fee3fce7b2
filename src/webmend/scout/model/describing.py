"""`--describe`: a schema from a sentence. It is a draft, which the review shows."""

from pydantic import Field as Setting

from webmend.fieldtypes import built_in_types, field_type
from webmend.project.base import NAME, Model
from webmend.project.schema import Field, Schema, Unless, unless_excused
from webmend.repair.llm import Client, NoAnswerError
from webmend.scout.inputs.assignment import Assignment

SYSTEM = """You turn a person's request for data from a website into the fields of one record.
Give only the fields that they ask for, with short snake_case names; schema.org's terms are best.
Use the type price for what something costs, and availability for whether it is in stock."""
MAX_FIELDS = 40


class DraftedField(Model):
    name: str
    type: str = Setting(json_schema_extra={"enum": [*built_in_types()]})
    description: str = Setting(description="What the value means, in one line")
    many: bool = Setting(False, description="Whether a record has a list of them")
    required: bool = Setting(True, description="Whether every record has one")


class Drafted(Model):
    fields: list[DraftedField]


def draft_schema(client: Client, assignment: Assignment) -> Schema:
    """The model sees no page, so nothing on a site has a say in what is collected."""
    named = list(dict.fromkeys(name for known in assignment.examples for name in known.values))
    parts = [assignment.description, *([f"Use these names: {', '.join(named)}"] if named else [])]
    drafted = client.ask(SYSTEM, parts, Drafted).fields[:MAX_FIELDS]
    if unknown := [one.type for one in drafted if one.type not in built_in_types()]:
        raise NoAnswerError(f"the model drafted a field of the unknown type {unknown[0]!r:.60}")
    unless = unless_excused({one.name: one.type for one in drafted})
    fields = {one.name: _field(one, unless) for one in drafted}
    is_usable = all(NAME.fullmatch(name) and not name.startswith("_") for name in fields)
    if not (fields and is_usable and fields.keys() >= set(named)):
        raise NoAnswerError(f"the model drafted no usable schema: {', '.join(fields):.200}")
    return Schema(fields=fields)


def _field(drafted: DraftedField, unless: Unless | None) -> Field:
    facts = drafted.model_dump(exclude={"name"})
    if unless and field_type(drafted.type).is_excusable and drafted.required:
        facts["required"] = unless
    return Field(**facts)
