"""The gateway: compression, sessions for each shard, heartbeats, and resuming."""

import asyncio
import json
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.process.fake import payloads
from tests.process.fake.ids import new_id

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
AUTHENTICATION_FAILED = 4004
UNAVAILABLE, NO_HELLO = "answers 503", "closes before HELLO"


def _create_zlib_compressor():
    stream = zlib.compressobj(1)
    return lambda data: stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH)


def _create_zstd_compressor():
    """Return a zstd compressor. discord.py requests zstd only if either module exists."""
    try:
        from compression.zstd import ZstdCompressor
    except ImportError:
        import zstandard

        stream, block = zstandard.ZstdCompressor().compressobj(), zstandard.COMPRESSOBJ_FLUSH_BLOCK
    else:
        stream, block = ZstdCompressor(), ZstdCompressor.FLUSH_BLOCK
    return lambda data: stream.compress(data) + stream.flush(block)


class Socket(web.WebSocketResponse):
    """A WebSocket that sends one compressed stream, in the format that the URL requests."""

    def __init__(self, compression):
        super().__init__(max_msg_size=0, timeout=1)
        streams = {"zlib-stream": _create_zlib_compressor, "zstd-stream": _create_zstd_compressor}
        self._compress_frame = compression and streams[compression]()

    async def send_str(self, data, compress=None):
        await (
            self.send_bytes(self._compress_frame(data.encode()))
            if self._compress_frame
            else super().send_str(data)
        )


@dataclass
class Session:
    socket: Socket
    request: web.Request
    id: str = field(default_factory=lambda: str(new_id()))
    sequence: int = 0
    replay_buffer: deque = field(default_factory=lambda: deque(maxlen=100))
    duplicates: list = field(default_factory=list)
    """Sessions opened for the same shard while this one was open. Each receives every event."""

    async def dispatch_event(self, event, data):
        for other in self.duplicates:
            await other.dispatch_event(event, data)
        self.sequence += 1
        frame = json.dumps({"op": DISPATCH, "t": event, "s": self.sequence, "d": data})
        self.replay_buffer.append((self.sequence, frame))
        with suppress(ConnectionError):
            await self.socket.send_str(frame)


class Gateway:
    def __init__(self, guilds):
        self._guilds = guilds
        self._event_queue, self._flush_task = deque(), None
        self.shards = 1
        self.guild_availability = {}
        """Whether each guild that has the bot is available, by guild id."""
        self.sessions = {}
        self.heartbeat_seconds = 41.25
        self.heartbeats = self.identifies = self.resumes = 0
        self.down = False
        self.failures = deque()
        """How each of the next connections fails: UNAVAILABLE or NO_HELLO."""
        self.invalidates_sessions = False
        """Whether each new session is declared invalid at once."""
        self.resume_close_code = None
        """If set, each RESUME gets this close code, and the connection closes without waiting."""

    @property
    def connected(self):
        live = [s for s in self.sessions.values() if s.request.transport and not s.socket.closed]
        return len(live) == self.shards

    def get_shard_id(self, guild_id):
        return ((guild_id or 0) >> 22) % self.shards

    def enqueue_event(self, guild_id, event, data):
        """Queue an event from synchronous code. It is dispatched before any later event."""
        if session := self.sessions.get(self.get_shard_id(guild_id)):
            self._event_queue.append((session, event, data))
            if not self._flush_task or self._flush_task.done():
                self._flush_task = asyncio.create_task(self._flush_events())

    async def _flush_events(self):
        while self._event_queue:
            session, event, data = self._event_queue.popleft()
            await session.dispatch_event(event, data)

    async def dispatch_event(self, guild_id, event, data):
        await self._flush_events()
        if session := self.sessions.get(self.get_shard_id(guild_id)):
            await session.dispatch_event(event, data)

    def abort_connections(self, *, resumable=True):
        for session in self.sessions.values():
            if session.request.transport:
                session.request.transport.abort()
        if not resumable:
            self.sessions.clear()

    def stop_reading(self):
        for session in self.sessions.values():
            session.request.transport.pause_reading()

    async def reset_token(self):
        for session in self.sessions.values():
            await session.socket.close(code=AUTHENTICATION_FAILED)

    async def handle_connection(self, request):
        failure = self.failures.popleft() if self.failures else None
        if self.down or failure == UNAVAILABLE:
            return web.Response(status=503)
        socket = Socket(request.query.get("compress"))
        with suppress(ConnectionError):
            await socket.prepare(request)
            if failure == NO_HELLO:
                await socket.close(code=1001)
                return socket
            hello = {"heartbeat_interval": self.heartbeat_seconds * 1000}
            await socket.send_json({"op": HELLO, "d": hello})
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._handle_frame(socket, request, **frame.json())
        return socket

    async def _handle_frame(self, socket, request, op, d):
        if op == HEARTBEAT:
            self.heartbeats += 1
            await socket.send_json({"op": HEARTBEAT_ACK})
        elif op == IDENTIFY:
            await self._handle_identify(Session(socket, request), d.get("shard", [0, 1]))
        elif op == RESUME:
            await self._handle_resume(socket, request, d)

    async def _handle_identify(self, session, shard):
        self.identifies += 1
        if self.invalidates_sessions:
            await session.socket.send_json({"op": INVALID_SESSION, "d": False})
            return
        guilds = {
            s: is_available
            for s, is_available in self.guild_availability.items()
            if self.get_shard_id(s) == shard[0]
        }
        scheme = "wss" if session.request.secure else "ws"
        ready = {
            "user": payloads.BOT,
            "session_id": session.id,
            "resume_gateway_url": f"{scheme}://{session.request.host}/gateway",
            "shard": shard,
            "guilds": [{"id": str(guild_id), "unavailable": True} for guild_id in guilds],
        }
        await session.dispatch_event("READY", ready)
        for guild_id, available in guilds.items():
            if available:
                guild_payload = payloads.serialize_guild(self._guilds[guild_id])
                await session.dispatch_event(
                    "GUILD_CREATE", {**guild_payload, "unavailable": False}
                )
        first = self.sessions.get(shard[0])
        if first and first.request.transport and not first.socket.closed:
            first.duplicates.append(session)
        else:
            self.sessions[shard[0]] = session

    async def _handle_resume(self, socket, request, payload):
        if self.resume_close_code:
            self.resumes += 1
            await socket.send_frame(self.resume_close_code.to_bytes(2), WSMsgType.CLOSE)
            request.transport.close()
            return
        session = next((s for s in self.sessions.values() if s.id == payload["session_id"]), None)
        if session is None:
            await socket.send_json({"op": INVALID_SESSION, "d": False})
            return
        self.resumes += 1
        session.socket, session.request = socket, request
        for sequence, frame in list(session.replay_buffer):
            if sequence > payload["seq"]:
                await socket.send_str(frame)
        await session.dispatch_event("RESUMED", {})
