"""This module loads a project's spiders so that each string can be traced to its literal."""

import ast
import builtins
import importlib
import os
import sys
from contextlib import suppress
from functools import cache, reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils.project import get_project_settings

import webmend
from webmend.history.calls import restored
from webmend.repair.spiders.source import string_literals
from webmend.repair.spiders.trace import SourceLiteral

TABLE = "__webmend_literals__"
LIBRARIES = (Path(webmend.__file__).parent, Path(os.__file__).parent)


class Character(str):
    """Python keeps one object for each single character, unless it is of a subclass."""


class CrawlStarted(BaseException):
    """A script has defined its spiders, and has come to the line that would crawl."""


class ProjectCode:
    """This gives each literal an object of its own, which is then known wherever it is passed."""

    def __init__(self, root: Path, files: dict[str, bytes]) -> None:
        self.root, self.files = root, files
        self.literals: dict[int, tuple[SourceLiteral, int]] = {}  # with lines, by the objects' ids
        self.paths: dict[str, str] = {}  # from the project's folder, by the names in frames
        self._folders = {root}
        self._table: list[str] = []
        self._module = cache(self._load)
        vars(builtins)[TABLE] = self._table
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self._compiled(loader.path) or usual(loader, name)

        replace_method(SourceFileLoader, "get_code", get_code)
        replace_method(Crawler, "_create_spider", _stop_script)
        sys.path.append(str(root))
        self.settings = get_project_settings()

    def spider(self, facts: dict[str, Any]) -> Spider:
        """Make a new spider for each call, so that no call depends on those before it."""
        module = self._module(facts["module"], facts["file"])
        kind: Any = reduce(getattr, facts["class"].split("."), module)
        crawler = Crawler(kind, self.settings)
        crawler.stats = MemoryStatsCollector(crawler)
        args, kwargs = restored(facts.get("args", [])), restored(facts.get("kwargs", {}))
        spider: Spider = kind.from_crawler(crawler, *args, **kwargs)
        crawler.spider = spider
        for name, value in restored(facts["attributes"]).items():
            if getattr(spider, name, None) is None:
                setattr(spider, name, value)
        return spider

    def _load(self, name: str, file: str) -> ModuleType:
        path = (self.root / file).resolve()
        if name != "__main__" and ("." in name or not path.is_file()):
            sys.path += map(str, path.parents[name.count(".") :][:1])
            return importlib.import_module(name)
        # This is a script, or a file for `scrapy runspider`. Two of them may have one name.
        self._folders.add(path.parent)
        sys.path.insert(0, str(path.parent))
        spec = spec_from_file_location(path.stem, path)
        if not (spec and spec.loader):
            raise ImportError(f"{file} is not a Python file")
        module = sys.modules[path.stem] = module_from_spec(spec)
        with suppress(CrawlStarted):
            spec.loader.exec_module(module)
        return module

    def _compiled(self, filename: str) -> CodeType | None:
        file = Path(filename).resolve()
        is_library = "site-packages" in file.parts or any(map(file.is_relative_to, LIBRARIES))
        if is_library or not any(map(file.is_relative_to, self._folders)):
            return None
        path = self.paths[filename] = Path(os.path.relpath(file, self.root)).as_posix()
        tree = ast.parse(self.files.get(path) or file.read_bytes(), filename)
        positions = {}
        for number, node in enumerate(string_literals(tree)):
            text = str(node.value)
            own = (text + " ")[:-1] if len(text) > 1 else Character(text)
            self.literals[id(own)] = SourceLiteral(path, number), node.lineno
            positions[node] = len(self._table)
            self._table.append(own)
        tree = ast.fix_missing_locations(_LookUps(positions).visit(tree))
        return compile(tree, filename, "exec", dont_inherit=True)


class _LookUps(ast.NodeTransformer):
    def __init__(self, positions: dict[ast.Constant, int]) -> None:
        self.positions = positions

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if node not in self.positions:
            return node
        table, position = ast.Name(TABLE, ast.Load()), ast.Constant(self.positions[node])
        return ast.copy_location(ast.Subscript(table, position, ast.Load()), node)


def replace_method(owner: object, name: str, new: object) -> None:
    setattr(owner, name, new)


def _stop_script(*_: object, **__: object) -> NoReturn:
    raise CrawlStarted
