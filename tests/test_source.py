"""Rules that hold for the source as a whole."""

import ast
import re
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = [path for path in ROOT.glob("src/webmend/**/*.py") if "templates" not in path.parts]
NODES = [node for path in MODULES for node in ast.walk(ast.parse(path.read_text()))]


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (line for lines in project["optional-dependencies"].values() for line in lines)
    declared = {re.match(r"[\w.-]+", line)[0] for line in (*project["dependencies"], *extras)}
    imported = {node.module for node in NODES if isinstance(node, ast.ImportFrom)}
    imported |= {one.name for node in NODES if isinstance(node, ast.Import) for one in node.names}
    # Python has `compression` from 3.14 on.
    standard = {"compression", *sys.stdlib_module_names}
    packages = {name.partition(".")[0] for name in imported} - {"webmend", *standard}
    providers = packages_distributions()
    assert {
        package
        for package in packages
        if declared.isdisjoint(one.lower().replace("_", "-") for one in providers[package])
    } == set()


def test_a_class_name_stands_for_one_thing():
    names = Counter(node.name for node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
