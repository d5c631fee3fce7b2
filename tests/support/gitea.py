"""A real Gitea on loopback, with a bot that opens pull requests and a reviewer who decides them."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.projects import require

SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@contextmanager
def running_gitea():
    """Its lists have two items a page, so that a few pull requests are enough to need paging."""
    program = shutil.which(os.environ.get("GITEA") or "gitea")
    require(program, "needs Gitea: put `gitea` on PATH, or its path in GITEA")
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        gitea = Gitea(program, Path(folder))
        with gitea.serving():
            yield gitea


class Gitea:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        self.url, self.numbers = f"http://127.0.0.1:{port}", itertools.count(1)
        self.log = folder / "gitea.log"
        self.command = [program, "--work-path", folder, "--config", folder / "app.ini"]
        self.options = {"cwd": folder, "env": {"HOME": str(folder), "PATH": os.environ["PATH"]}}
        (folder / "app.ini").write_text(SETTINGS.format(port=port))
        if os.geteuid() == 0:  # Gitea does not run as root
            self.options["user"] = self.options["env"]["USER"] = "nobody"
            for path in (folder, folder / "app.ini"):
                shutil.chown(path, "nobody")
        self._run("migrate")
        self.token, self.reviewer_token = self._user("bot"), self._user("reviewer")
        self.client = httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"token {self.reviewer_token}"},
            timeout=60,
        )

    @contextmanager
    def serving(self):
        with self.log.open("w") as log:
            server = subprocess.Popen(
                [*self.command, "web"], stdout=log, stderr=log, **self.options
            )
        try:
            eventually(lambda: server.poll() is not None or self.client.get("/version").is_success)
            assert server.poll() is None, self.log.read_text()
            yield
        finally:
            self.client.close()
            server.kill()
            server.wait()

    def call(self, method, path, **body):
        """As the reviewer."""
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def new_repository(self, **options):
        """The OWNER/NAME of an empty, private one that the bot may write to."""
        options |= {"name": f"crawls-{next(self.numbers)}", "private": True}
        name = self.call("POST", "/user/repos", **options)
        self.call("PUT", f"/repos/{name['full_name']}/collaborators/bot", permission="write")
        return name["full_name"]

    def open_pull(self, repository, branch):
        """Gitea refuses until it has taken in the push."""
        path, asked = (
            f"/repos/{repository}/pulls",
            {"head": branch, "base": "main", "title": branch},
        )
        eventually(lambda: self.client.post(path, json=asked).is_success)

    def merge(self, repository, number, style="merge"):
        """Gitea refuses for as long as it is still checking for conflicts."""
        path = f"/repos/{repository}/pulls/{number}/merge"
        eventually(lambda: self.client.post(path, json={"Do": style}).is_success)

    def token_with(self, scopes):
        """Another of the bot's tokens."""
        named = ("--username", "bot", "--token-name", f"token-{next(self.numbers)}")
        made = self._run(
            "admin", "user", "generate-access-token", *named, "--raw", "--scopes", scopes
        )
        return made.split()[-1]

    def _user(self, name):
        scopes = "write:repository,write:issue" + (",write:user" if name == "reviewer" else "")
        created = self._run(
            *("admin", "user", "create", "--username", name, "--email", f"{name}@example.com"),
            *("--random-password", "--must-change-password=false"),
            *("--access-token", "--access-token-scopes", scopes),
        )
        return next(line for line in created.splitlines() if "Access token" in line).split()[-1]

    def _run(self, *arguments):
        command = [*self.command, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, **self.options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


def eventually(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if holds():
                return
        time.sleep(0.2)
    raise TimeoutError("Gitea did not get there")
