"""The manual's links lead somewhere, and its commands and options exist."""

import re
import shlex
from pathlib import Path

import httpx2
import pytest
import typer

from tests.support.projects import read_jsonl, webmend, write
from webmend.cli import app
from webmend.demo.designs import catalogue
from webmend.demo.shop import PORT, Shop

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("skills/*/SKILL.md")])
TOP = typer.main.get_command(app)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands_in(text):
    blocks = re.findall(r"```(\w*)\n(.*?)```", text, re.S)
    fenced = "\n".join(code for kind, code in blocks if kind in ("", "sh", "bash", "console"))
    lines = re.findall(r"(?:^ {4}(?:\$ )?|`)webmend ([a-z][^`\n|]*)", text, re.M)
    lines += re.findall(r"^(?:\$ )?webmend ([a-z][^\n|]*)", fenced, re.M)
    return [re.split(r'"| #', line)[0].split() for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for words in commands_in(page.read_text()):
        command = TOP
        while hasattr(command, "commands") and words and words[0].islower() and words[0][0] != "-":
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for option in command.params for name in option.opts)}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= options, words


def test_every_command_and_every_page_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    assert [name for name in TOP.commands if f"`webmend {name}" not in listed] == []
    readme = (ROOT / "README.md").read_text()
    assert [p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in readme] == []


def test_the_tutorial_leads_from_an_empty_folder_to_a_merged_repair(tmp_path):
    folder, blocks = tmp_path, r"```(sh|yaml)\n(.*?)```"
    with Shop() as shop:
        text = (ROOT / "docs/tutorial.md").read_text().replace(f"http://127.0.0.1:{PORT}", shop.url)
        for kind, block in re.findall(blocks, text, re.S):
            if kind == "yaml":
                write(folder, {block.split()[1]: block})
            for line in block.splitlines() if kind == "sh" else ():
                program, *words = shlex.split(line, comments=True)
                if program == "cd":
                    folder /= words[0]
                elif program == "curl":
                    httpx2.request(*words[1:], trust_env=False).raise_for_status()
                else:
                    webmend(folder, *words, expect=int(line.endswith("exits 1")))
    true = {p.sku: str(p.price) if p.in_stock else None for p in catalogue(later=True)}
    for name in ("products", "recovered"):
        assert {r["sku"]: r["price"] for r in read_jsonl(folder / f"{name}.jsonl")} == true
