"""A step that is killed at any point can be run again, and then ends as if it never had been."""

import multiprocessing
import os
import random
import shutil
import signal
import sys
from dataclasses import replace

import pytest

from tests.support.stages import CASE
from webmend.history.cases import Cases
from webmend.operate.loop import repair
from webmend.project import Project
from webmend.review.changes import approve
from webmend.review.rollouts import promote

STEPS = {
    "repair": repair,
    "approve": lambda project: approve(project, CASE),
    "promote": lambda project: promote(project.family("shop/product")),
}
EFFECTS = ("os.rename", "subprocess.Popen")  # every write ends in one, and git is the other


def run_until(step, root, fatal, effects):
    def count(event, _):
        if event in EFFECTS:
            effects.value += 1
            if effects.value == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    STEPS[step](Project(root))


def killed(step, root, fatal):
    """Returns how many effects the step came to."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["webmend.operate.loop"])
    effects = context.Value("i", 0, lock=False)
    process = context.Process(target=run_until, args=(step, root, fatal, effects))
    process.start()
    process.join()
    assert process.exitcode == (-signal.SIGKILL if fatal else 0)
    return effects.value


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
    effects = killed(step, whole.root, fatal=0)
    for fatal in random.Random(step).sample(range(1, effects + 1), int(os.getenv("KILLS", 6))):
        shop = copy(str(fatal))
        killed(step, shop.root, fatal)
        if shop.family.selectors.rollout().stable == 1 or shop.case.state != "resolved":
            STEPS[step](shop.project)  # a promotion that has come this far is whole
        assert outcome(shop) == outcome(whole), f"killed before effect {fatal} of {effects}"
