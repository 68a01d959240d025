"""A proxy on loopback, which tunnels to one port there and nowhere else."""

import asyncio
import base64
from contextlib import asynccontextmanager, suppress

USERNAME, PASSWORD = "volunteer", "s3cret@pond"
CREDENTIALS = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()


class Proxy:
    def __init__(self, target_port):
        self._target_port = target_port
        self._writers = []
        self.port = None
        self.forced_status = None
        """A status to give instead of a tunnel."""
        self.tunnel_ports = set()
        """The port from which each tunnel reached the target."""

    @property
    def url(self):
        return f"http://{USERNAME}:{PASSWORD.replace('@', '%40')}@127.0.0.1:{self.port}"

    @classmethod
    @asynccontextmanager
    async def open_proxy(cls, target_port):
        proxy = cls(target_port)
        async with await asyncio.start_server(proxy._handle_connection, "127.0.0.1", 0) as listener:
            proxy.port = listener.sockets[0].getsockname()[1]
            try:
                yield proxy
            finally:
                proxy.abort_connections()

    def abort_connections(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _handle_connection(self, reader, writer):
        self._writers.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            status = self.forced_status or (200 if f"Basic {CREDENTIALS}\r\n" in head else 407)
            if not head.startswith(f"CONNECT 127.0.0.1:{self._target_port} "):
                status = 403
            writer.write(f"HTTP/1.1 {status} Answer\r\n\r\n".encode())
            if status == 200:
                upstream_reader, upstream_writer = await asyncio.open_connection(
                    "127.0.0.1", self._target_port
                )
                self._writers.append(upstream_writer)
                self.tunnel_ports.add(upstream_writer.get_extra_info("sockname")[1])
                await asyncio.gather(
                    _forward_stream(reader, upstream_writer),
                    _forward_stream(upstream_reader, writer),
                )
        writer.close()


async def _forward_stream(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()
