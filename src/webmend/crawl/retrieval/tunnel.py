"""A guarded browser connects through this SOCKS5 proxy, so it never resolves a name itself.

Otherwise a name server could give the guard a public address and the browser a private one.
"""

import asyncio
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress

from webmend.crawl.guard import NEXT_ADDRESS_AFTER, Guard

NO_AUTHENTICATION = b"\x05\x00"
CONNECT_TO_A_NAME = b"\x05\x01\x00\x03"  # Chromium sends an address as a name too.
CONNECTED = b"\x05\x00\x00\x01" + bytes(6)


class Tunnel:
    def __init__(self, guard: Guard) -> None:
        self.guard = guard

    async def open(self) -> str:
        """Start to listen, and return the proxy's URL."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1")
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        self._server.close()

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            _, methods = await reader.readexactly(2)
            await reader.readexactly(methods)
            writer.write(NO_AUTHENTICATION)
            if await reader.readexactly(4) != CONNECT_TO_A_NAME:
                return
            host = await reader.readexactly(ord(await reader.readexactly(1)))
            port = int.from_bytes(await reader.readexactly(2))
            far_reader, far_writer = await self._connect(host.decode(), port)
            writer.write(CONNECTED)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    async def _connect(self, host: str, port: int) -> tuple[StreamReader, StreamWriter]:
        *others, last = await asyncio.to_thread(self.guard.addresses, host, port)
        for address in others:
            with suppress(OSError):
                async with asyncio.timeout(NEXT_ADDRESS_AFTER):
                    return await asyncio.open_connection(address, port)
        return await asyncio.open_connection(last, port)


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
