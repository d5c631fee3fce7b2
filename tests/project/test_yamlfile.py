import random
from pathlib import Path

import pytest

from webmend.errors import UsageError
from webmend.project import yamlfile
from webmend.project.rollout import Canary, Rollout
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.project.site import Site

SCHEMA = """\
key: [größe]
fields:
  größe: {type: text, description: Taille de l'été}
  price: {type: price, required: {unless: {größe: none}}}
"""


def parse(content, model=Schema):
    content = content.encode() if isinstance(content, str) else content
    return yamlfile.parse(content, model, Path("file.yaml"))


def refusal(content, model=Schema):
    with pytest.raises(UsageError) as caught:
        parse(content, model)
    assert caught.value.fix
    return caught.value


@pytest.mark.parametrize(
    "saved",
    [
        SCHEMA.encode("utf-8-sig"),
        SCHEMA.encode("utf-16"),
        SCHEMA.replace("\n", "\r\n").encode(),
        f"---\n# a comment\n{SCHEMA}\n\n".encode(),
        SCHEMA.rstrip().encode(),
    ],
    ids=["bom", "utf-16", "crlf", "comment", "no-newline"],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved):
    assert parse(saved) == parse(SCHEMA)


def test_a_legacy_encoding_is_named():
    error = refusal(SCHEMA.encode("cp1252"))
    assert (error.line, error.problem) == (1, "not UTF-8 text")


@pytest.mark.parametrize("word", ["no", "0123", "1.10", "2024-01-02", "1e3", "12:30", "on"])
def test_yaml_retypes_nothing(word):
    schema = parse(f"fields:\n  {word.replace(':', '')}: {{type: text, description: {word}}}\n")
    assert {name: f.description for name, f in schema.fields.items()} == {
        word.replace(":", ""): word
    }


def test_the_norwegian_locale_is_no_boolean():
    site = parse("start_urls: [http://127.0.0.1/]\nlocale: no\nfamilies: {a: {match: .}}", Site)
    assert site.locale == "no"


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("fields:\n  a: {type: text}\n  a: {type: url}\n", 3, "duplicate key 'a'"),
        ("fields:\n  a: {type: text}\nfeilds: {}\n", 3, "did you mean 'fields'"),
        ("fields:\n  a: {type: text}\n  b:\n    type: prise\n", 4, "prise"),
        ("fields:\n  a: {type: text}\n  b: {description: x}\n", 3, "'type' is missing"),
        ("fields:\n\ta: {type: text}\n", 2, "a tab in the indentation"),
        ("```yaml\nfields: {}\n```", 1, "Markdown fence"),
        ("fields:\n  a:\n    type:\xa0text\n    many: no\n", 3, "non-breaking space"),
        ("fields:\n\xa0\xa0a: {type: text}\n", 2, "non-breaking space"),
        ("key: a\n<<<<<<< HEAD\nfields: {}\n", 2, "conflict marker"),
        ("fields:\n  a: {type: “text”}\n", 2, "typographic quote"),
        ("fields:\n  a: {type: Text}\n", 2, "did you mean 'text'"),
        ("fields:\n  a:\n    type:\n", 3, "has no value"),
        ("fields:\n  a:\n    description: #top seller\n", 3, "starts a comment"),
        ("fields: [a, b]\n", 1, "key: value pairs"),
        ("format: 2\nfields: {}\n", 1, "upgrade webmend"),
        ("fields: {}\n---\nfields: {}\n", 3, "second document"),
    ],
)
def test_a_mistake_is_reported_with_its_line(content, line, words):
    error = refusal(content)
    assert error.line == line
    assert words in str(error)


def test_an_empty_file_is_named():
    assert refusal("# nothing yet\n", Selectors).problem == "is empty"


def test_a_comment_after_a_key_is_no_slip():
    assert list(parse("fields: #mine\n  a: {type: text}\n").fields) == ["a"]


def test_aliases_work_until_they_explode():
    assert parse("fields:\n  a: &t {type: text}\n  b: *t\n").fields["b"].type == "text"
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert "aliases" in refusal("\n".join(["l0: &l0 [x]", *levels])).problem


def test_size_and_depth_have_limits():
    assert "larger than" in refusal("#" * (yamlfile.MAX_BYTES + 1)).problem
    assert "nested deeper" in refusal("[" * 40 + "]" * 40).problem
    assert "nest" in refusal("[" * 100_000).problem


def test_what_is_dumped_loads_again():
    rollout = Rollout(stable=2, canary=Canary(version=3, share=0.25, case="no"), previous=[1])
    assert parse(yamlfile.dump(rollout), Rollout) == rollout


@pytest.mark.parametrize(
    ("path", "model"),
    [
        ("spiders/shop.yaml", Site),
        ("selectors/shop/product/schema.yaml", Schema),
        ("selectors/shop/product/v1.yaml", Selectors),
    ],
)
def test_a_mangled_file_loads_or_is_refused_with_its_name(path, model):
    clean, chance = (Path(__file__).parents[2] / path).read_bytes(), random.Random(path)
    refused = 0
    for _ in range(400):
        start = chance.randrange(len(clean))
        junk = bytes(chance.choices(b"[]{}:,&*!|>'\"#- \n\t\\(0a\xff\x00", k=chance.randrange(4)))
        try:
            parse(clean[:start] + junk + clean[start + chance.randrange(12) :], model)
        except UsageError as error:
            assert error.file == Path("file.yaml") and error.line and error.fix
            refused += 1
    assert 100 < refused < 400
