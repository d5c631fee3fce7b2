"""A careless team, a restless site and a machine that dies, in a seeded random order.

The two seeds take every action between them. SEEDS="1 2 3" takes others, and STEPS=60 longer walks.
"""

import os
import random
from contextlib import suppress
from functools import partial

import git
import pytest

from tests.support.gitea import eventually
from tests.support.kills import killed
from tests.support.projects import read_jsonl
from tests.support.stages import drop_the_pence, redesign_again
from webmend.demo.designs import catalogue
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.loop import repair
from webmend.operate.status import status
from webmend.review.canaries import advance
from webmend.review.pulls import catch_up, sync

STYLES = ("merge", "squash", "rebase")
ANY_TIME = ("redesign", "kill", "kill", "clone", "pull", *["crawl", "maintain"] * 3)
ON_A_PULL = ("merge", "merge", "merge", "merge", "edit", "edit", "close")


def maintain(project):
    sync(project)
    advance(project)
    assert repair(project).errors == []
    sync(project)


class Walk:
    def __init__(self, team, seed, folder, monkeypatch):
        self.team, self.random, self.folder = team, random.Random(seed), folder
        self.monkeypatch, self.closed = monkeypatch, []

    def step(self, action=None):
        possible = [*ANY_TIME, *["reopen"] * 3 * bool(self.closed)]
        possible += ON_A_PULL if self.team.open_pulls() else ["redesign"]
        action = action or self.random.choice(possible)
        print(action, [(case.id, case.state) for case in self.team.cases.live()])
        getattr(self, action)()

    def crawl(self, project=None):
        """Returns whether it delivered every product."""
        project, output = project or self.team.project, self.folder / "out.jsonl"
        output.unlink(missing_ok=True)
        catch_up(project)
        crawl_and_judge(project, "shop", output)
        products = catalogue(later=self.team.shop.design != "classic")
        true = {p.sku: str(p.price) if p.in_stock else None for p in products}
        read = {r["sku"]: r["price"] for r in read_jsonl(output)} if output.exists() else {}
        assert read.items() <= true.items()
        return read == true

    def maintain(self):
        maintain(self.team.project)

    def kill(self):
        killed(maintain, self.team.project.root, self.random.randint(1, 150))

    def clone(self):
        clone = self.team.clone(self.folder / f"clone-{self.random.random()}")
        self.crawl(clone)
        advance(clone)
        self.crawl(clone)

    def pull(self):
        try:
            self.team.git("pull", "--no-rebase", "--no-edit")
        except git.GitCommandError:
            self.team.git("merge", "--abort")

    def redesign(self):
        self.monkeypatch.undo()
        self.team.shop.design = self.random.choice(["classic", "new", "new", "new"])
        if self.random.random() < 0.5:
            redesign_again(self.monkeypatch)

    def merge(self):
        for pull in self._one_of(self.team.open_pulls()):
            self.team.settle(pull["number"])
            eventually(partial(self._press_merge, pull["number"], self.random.choice(STYLES)))

    def edit(self):
        for pull in self._one_of([p for p in self.team.open_pulls() if "Repair" in p["title"]]):
            branch = pull["head"]["ref"]
            for path in [p for p in self.team.files(pull["number"]) if "/v" in p][-1:]:
                self.team.edit(branch, path, drop_the_pence(self.team.read(branch, path)))

    def close(self):
        for pull in self._one_of(self.team.open_pulls()):
            self.team.close(pull["number"])
            self.closed.append(pull["number"])

    def reopen(self):
        """The forge may refuse, as when the branch has a newer pull request."""
        with suppress(AssertionError, IndexError):
            pull = self.team.pull(self.closed.pop())
            if pull["head"]["ref"] not in [one["head"]["ref"] for one in self.team.open_pulls()]:
                self.team.reopen(pull["number"])

    def _press_merge(self, number, style):
        path = f"/repos/{self.team.name}/pulls/{number}/merge"
        answer = self.team.gitea.client.post(path, json={"Do": style})
        self.team.git("fetch", "origin")
        head = self.team.tip(self.team.pull(number)["head"]["ref"])
        return "try again later" not in answer.text or self._conflicts(head)

    def _conflicts(self, head):
        fork = self.team.git("merge-base", "origin/main", head)
        return "<<<<<<<" in self.team.git("merge-tree", fork, "origin/main", head)

    def _one_of(self, pulls):
        return self.random.sample(pulls, min(1, len(pulls)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [int(seed) for seed in os.getenv("SEEDS", "3 12").split()])
def test_no_wrong_record_is_delivered_and_no_case_is_stuck(shop_team, tmp_path, seed):
    with pytest.MonkeyPatch.context() as designs:
        team, walk = shop_team, Walk(shop_team, seed, tmp_path, designs)
        for _ in range(int(os.getenv("STEPS", 20))):
            walk.step()

        # From here on the site is still, and the team merges whatever it is offered.
        while walk.closed:
            walk.step("reopen")
        for _ in range(10):
            is_whole = walk.crawl()
            walk.step("maintain")
            waiting = [c for c in team.cases.live() if c.state in ("open", "in_review", "approved")]
            if not (waiting or team.open_pulls()) and (is_whole or team.cases.live()):
                break
            walk.step("merge")
        else:
            pytest.fail(f"stuck: {[(case.id, case.state, case.reason) for case in waiting]}")
    assert team.sync() == []
    # Only a person's rejection may leave the site broken.
    assert all(case.turned_down for case in team.cases.live()), team.cases.live()
    assert "unpushed" not in [finding.kind for finding in status(team.project).findings]
