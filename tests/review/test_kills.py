"""A step that is killed at any point can be run again, and then ends as if it never had been."""

import os
import random
import shutil
from dataclasses import replace
from functools import partial

import pytest

from tests.support.kills import killed
from tests.support.stages import CASE
from webmend.history.cases import Cases
from webmend.operate.loop import repair
from webmend.project import Project
from webmend.review.changes import approve
from webmend.review.rollouts import promote


def promote_product(project):
    promote(project.family("shop/product"))


STEPS = {"repair": repair, "approve": partial(approve, case_id=CASE), "promote": promote_product}


def outcome(shop):
    cases = [(case.id, case.state) for case in Cases(shop.project.state).all()]
    commits = sorted(shop.git.log("--all", "--format=%s").splitlines())
    return cases, commits, shop.family.selectors.rollout(), shop.git.status("--porcelain")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "step"), [("broken", "repair"), ("in_review", "approve"), ("approved", "promote")]
)
def test_running_a_killed_step_again_finishes_it(staged, tmp_path, stage, step):
    original = staged(stage)

    def copy(name):
        return replace(original, project=Project(shutil.copytree(original.root, tmp_path / name)))

    whole = copy("whole")
    effects = killed(STEPS[step], whole.root, fatal=0)
    for fatal in random.Random(step).sample(range(1, effects + 1), int(os.getenv("KILLS", 6))):
        shop = copy(str(fatal))
        killed(STEPS[step], shop.root, fatal)
        if shop.family.selectors.rollout().stable == 1 or shop.case.state != "resolved":
            STEPS[step](shop.project)  # a promotion that has come this far is whole
        assert outcome(shop) == outcome(whole), f"killed before effect {fatal} of {effects}"
