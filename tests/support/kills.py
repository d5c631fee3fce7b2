"""Run a step in a process of its own, and kill it just before its nth effect."""

import multiprocessing
import os
import signal
import sys

from webmend.project import Project

EFFECTS = ("os.rename", "subprocess.Popen")  # every write ends in one, and git is the other


def run_until(step, root, fatal, effects, environment):
    def count(event, _):
        if event in EFFECTS:
            effects.value += 1
            if effects.value == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

    os.environ.clear()
    os.environ.update(environment)
    sys.addaudithook(count)
    step(Project(root))


def killed(step, root, fatal):
    """Returns how many effects the step came to."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["webmend.operate.loop"])
    effects = context.Value("i", 0, lock=False)
    process = context.Process(target=run_until, args=(step, root, fatal, effects, dict(os.environ)))
    process.start()
    process.join()
    assert process.exitcode == (-signal.SIGKILL if 0 < fatal <= effects.value else 0)
    return effects.value
