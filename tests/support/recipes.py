"""The recipes of the manual, as projects that run against a loopback site."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.support.projects import read_jsonl, webmend, write
from webmend.operate.loop import repair
from webmend.operate.scaffold import commit_files, init
from webmend.review.changes import approve
from webmend.review.rollouts import promote

PAGE = Path(__file__).parents[2] / "docs/recipes.md"
QUICK = "\npoliteness: {delay: 0, concurrency: 8, backoff: 0}\nengines: [http]\n"


@dataclass
class Recipe:
    project: object
    commands: list

    @classmethod
    def titled(cls, title, root, site):
        """A block whose first line is `# PATH` is a file. Each `*.example` becomes the site."""
        [section] = [s for s in PAGE.read_text().split("\n## ") if s.startswith(f"{title}\n")]
        section = re.sub(r"https://[\w.-]+\.example", site.url, section)
        files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", section, re.S))
        files |= {n: text + QUICK for n, text in files.items() if re.match(r"spiders/[^/]+$", n)}
        project = write(init(root).root, files)
        commit_files(project, "Add the recipe", *files)
        return cls(project, list(map(shlex.split, re.findall(r"^webmend (.*)", section, re.M))))

    def run(self, expect=0):
        """Run the recipe's commands, each in its own process."""
        return [webmend(self.project, *command, expect=expect) for command in self.commands]

    def records(self, name):
        return read_jsonl(self.project.root / name)


def mend(project):
    """Repair the one open break, approve the change and roll it out. Return what was broken."""
    [case] = repair(project).cases
    assert case.state == "in_review", case.reason
    approve(project, case.id)
    promote(project.family(f"{case.site}/{case.family}"))
    return case.targets
