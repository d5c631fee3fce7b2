"""Run one git command, and put its failure in plain words."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from webmend.errors import UsageError
from webmend.secrets import scrub_text

OLDEST = (2, 34)
ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", "LANGUAGE": "C"}
# A large transfer may take long, so what ends it is a minute without progress.
UNTIL_STALLED = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
NOISE = re.compile(r"hint:|To \S+$|error: failed to push some refs")
PREFIX = re.compile(r"^remote:\s*(?:(?:error|Gitea|Forgejo):\s*)*")
DECLINED = re.compile(r"! \[remote rejected\] .* \((.*)\)")
NO_LOGIN = re.compile(r"(?:Authentication failed|could not read \w+) for '(.*?)'")


class GitError(UsageError):
    """A git command failed, as on a full disk. The problem is git's message, less credentials."""


class PushRefusedError(GitError):
    """The remote was reached, and its rules turned a push down."""


def run_git(
    folder: str,
    arguments: Sequence[str],
    env: Mapping[str, str],
    given: bytes = b"",
    seconds: float | None = None,
) -> str:
    # In a session of its own, git finishes even if we are killed, and leaves no lock behind.
    with subprocess.Popen(
        ["git", "-c", "core.fsync=committed,reference", *arguments],
        cwd=folder,
        env={**UNTIL_STALLED, **os.environ, **env, **ENVIRONMENT},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(given, seconds)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):  # Its helpers hold the connection, so they end too.
                os.killpg(process.pid, signal.SIGTERM)
            raise GitError(f"git {arguments[0]} did not end in {seconds:g} seconds") from None
    if process.returncode:
        raise _error(errors.decode(errors="replace"), process.returncode)
    return os.fsdecode(output).removesuffix("\n")


def _error(text: str, status: int) -> GitError:
    lines = [" ".join(PREFIX.sub("", line).split()) for line in scrub_text(text).splitlines()]
    said = [line for line in dict.fromkeys(lines) if line and not NOISE.match(line)]
    if declined := DECLINED.search("\n".join(said)):
        why = " ".join(line for line in said if not DECLINED.match(line)) or declined[1]
        return PushRefusedError(f"the remote refused the push: {why}")
    if refused := NO_LOGIN.search("\n".join(said)):
        advice = "check that the token is set, has not expired, and may reach the repository"
        return GitError(f"git could not log in to {refused[1]}; {advice}")
    fix = "check the repository with `git status`, and the disk's free space"
    return GitError(f"git: {' '.join(said) or f'ended with status {status}'}", fix)


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("git is not installed", "install it, such as with `apt install git`")


def require_recent_git() -> None:
    found = tuple(map(int, re.findall(r"\d+", run_git(".", ["--version"], {}))[:2]))
    if found < OLDEST:
        this, oldest = (".".join(map(str, version)) for version in (found, OLDEST))
        raise UsageError(f"git {this} is too old", f"install git {oldest} or later")
