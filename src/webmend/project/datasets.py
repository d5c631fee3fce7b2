"""`datasets/<name>.yaml` combines several families' records into one table."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field as Setting
from pydantic import ValidationInfo, model_validator

from webmend.project import yamlfile
from webmend.project.base import NAME, OneOrMany, Stored, invalid, suggest
from webmend.project.layout import Project
from webmend.project.schema import Field


class Dataset(Stored):
    sources: list[str] = Setting(
        min_length=1, description="SITE/FAMILY by priority: later ones only fill blanks"
    )
    key: Annotated[list[str], OneOrMany] = Setting(
        [], description="By default, that of the first source's schema"
    )
    match_case: bool = Setting(False, description="Whether keys that differ in case differ")

    @model_validator(mode="after")
    def _sources_fit(self, info: ValidationInfo) -> Self:
        if project := (info.context or {}).get("project"):
            known = {str(family): family for family in project.families()}
            for index, source in enumerate(self.sources):
                if source not in known:
                    problem = f"there is no family '{source}'"
                    raise invalid(problem, suggest(source, known), "sources", index)
            families = [known[source] for source in self.sources]
            self._check_fields(families[0].schema().key, [one.record_fields() for one in families])
        return self

    def _check_fields(self, first_key: list[str], tables: list[dict[str, Field]]) -> None:
        if not (key := self.key or first_key):
            fix = "add 'key: [...]', the fields that make two records the same"
            raise invalid(f"{self.sources[0]} has no key", fix, "sources", 0)
        first: dict[str, Field] = {}
        for index, (source, fields) in enumerate(zip(self.sources, tables, strict=True)):
            if missing := [name for name in key if name not in fields]:
                fix = "choose a key that every source has"
                raise invalid(f"{source} has no field '{missing[0]}'", fix, "sources", index)
            for name, field in fields.items():
                earlier = first.setdefault(name, field)
                if (field.type, field.many) != (earlier.type, earlier.many):
                    fix = "give it one type in every schema, or another name"
                    raise invalid(f"'{name}' has another type in {source}", fix, "sources", index)


def dataset_paths(project: Project) -> dict[str, Path]:
    paths = sorted(project.root.glob("datasets/*.yaml"))
    return {path.stem: path for path in paths if NAME.fullmatch(path.stem)}


def load_dataset(project: Project, name: str) -> Dataset:
    return yamlfile.load(dataset_paths(project)[name], Dataset, {"project": project})
