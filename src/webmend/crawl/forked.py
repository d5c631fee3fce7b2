"""Run one function in a forked process, so that a second core can share a crawl's work."""

import asyncio
import os
import pickle
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from webmend.crawl import reactor
from webmend.secrets import remember, remembered

Job = TypeVar("Job")
Result = TypeVar("Result")
LENGTH = 8  # bytes, which give the size of the result that follows
BUFFER = 2**22  # bytes of jobs, so that the child has work while the parent's loop is busy


def can_fork() -> bool:
    """A child could deadlock on another thread's lock, or in macOS's own libraries.

    Until the first crawl of a process, the reactor's thread only waits.
    """
    busy = [thread for thread in threading.enumerate() if thread.name != reactor.THREAD]
    return sys.platform == "linux" and len(busy) == 1 and len(os.sched_getaffinity(0)) > 1


class ForkedFunction(Generic[Job, Result]):
    """The child has all that the function needs from the fork, so only jobs and results travel.

    A call gives None if the function has raised or the child is gone. The caller then does the
    job itself, and so meets any error in its own process.
    """

    def __init__(self, function: Callable[[Job], Result]) -> None:
        self._socket, childs = socket.socketpair()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER)
        sys.stdout.flush()
        if not (pid := os.fork()):
            try:
                self._socket.close()
                _serve(function, childs)
            finally:
                os._exit(0)
        childs.close()
        self._pid = pid
        self._secrets = remembered()
        self._waiting: deque[asyncio.Future[Result | None]] = deque()
        self._writer: asyncio.StreamWriter | None = None

    async def connect(self) -> None:
        """Join the running event loop, from which the calls will come."""
        reader, self._writer = await asyncio.open_connection(sock=self._socket)
        self._listening = asyncio.create_task(self._listen(reader, self._writer))

    async def __call__(self, job: Job) -> Result | None:
        if not self._writer or self._writer.is_closing():
            return None
        # A login or a cookie may have brought a secret that the child must mask too.
        secrets, known = remembered(), self._secrets
        self._secrets = secrets
        self._writer.write(pickle.dumps((job, secrets - known)))
        self._waiting.append(asyncio.get_running_loop().create_future())
        return await self._waiting[-1]

    def close(self) -> None:
        with suppress(OSError):  # Where SIGCHLD is ignored, there is no child to wait for.
            os.kill(self._pid, signal.SIGKILL)  # It writes no file, and may be deep in a slow page.
            os.waitpid(self._pid, 0)
        if not self._writer:
            self._socket.close()

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(Exception):  # The child has ended, or a result cannot be unpickled.
                while size := int.from_bytes(await reader.readexactly(LENGTH)):
                    self._answer(pickle.loads(await reader.readexactly(size)))
        finally:
            writer.close()
            while self._waiting:
                self._answer(None)

    def _answer(self, result: Result | None) -> None:
        if not (oldest := self._waiting.popleft()).cancelled():
            oldest.set_result(result)


def _serve(function: Callable[[Job], Result], parent: socket.socket) -> None:
    """Answer each job in turn. Reading fails once the parent is gone, which ends the child."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # The parent gets these too, and decides.
        signal.signal(stop, signal.SIG_IGN)
    jobs = parent.makefile("rb")
    while True:
        job, secrets = pickle.load(jobs)
        for secret in secrets:
            remember(secret)
        try:
            result = pickle.dumps(function(job))
        except Exception:
            result = pickle.dumps(None)
        sys.stdout.flush()  # A project's own checks may print.
        parent.sendall(len(result).to_bytes(LENGTH) + result)
