"""`--describe`: a schema from a sentence. It is a draft, which the review shows."""

from pydantic import Field as Setting

from webmend.project.base import NAME, Model
from webmend.project.schema import Field, FieldType, Schema, Unless
from webmend.repair.llm import Client, NoAnswerError
from webmend.scout.inputs.assignment import Assignment

SYSTEM = """You turn a person's request for data from a website into the fields of one record.
Give only the fields that they ask for, with short snake_case names; schema.org's terms are best.
Use the type price for what something costs, and availability for whether it is in stock."""
MAX_FIELDS = 40


class DraftedField(Model):
    name: str
    type: FieldType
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
    stock = next((one.name for one in drafted if one.type == "availability"), None)
    fields = {one.name: _field(one, stock) for one in drafted}
    is_usable = all(NAME.fullmatch(name) and not name.startswith("_") for name in fields)
    if not (fields and is_usable and fields.keys() >= set(named)):
        raise NoAnswerError(f"the model drafted no usable schema: {', '.join(fields):.200}")
    return Schema(fields=fields)


def _field(drafted: DraftedField, stock: str | None) -> Field:
    facts = drafted.model_dump(exclude={"name"})
    if stock and drafted.type == "price" and drafted.required:  # what is sold out may have none
        facts["required"] = Unless(unless={stock: ["out_of_stock"]})
    return Field(**facts)
