"""A script: `relay FD` passes connections from a listening socket on the host's loopback to the API server."""

import asyncio
import contextlib
import socket
import sys

from gpu_conformance.targets.embedded.controlplane import API_PORT, BRIDGE


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 18):
            writer.write(data)
            await writer.drain()


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        from_server, to_server = await asyncio.open_connection(BRIDGE, API_PORT)
        await asyncio.gather(_pump(reader, to_server), _pump(from_server, writer))


async def _main(descriptor: int) -> None:
    server = await asyncio.start_server(_relay, sock=socket.socket(fileno=descriptor))
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main(int(sys.argv[1])))
