"""Manual testing: `python -m tests.process.by_hand` starts the fake and reads a member's input."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.process.fake.api import FakeDiscord
from tests.process.fake.buckets import DISCORD_ROUTE_LIMITS
from tests.process.fake.ids import new_id
from tests.process.host import LAUNCHER

# Python imports this at every start, so it must leave pip and the worker process alone.
SITECUSTOMIZE = f"""import runpy, sys
if sys.orig_argv[1:3] == ["-m", "bot"] or "".join(sys.orig_argv[1:2]).endswith("gentle-rain"):
    runpy.run_path({str(LAUNCHER)!r})["redirect_to_fake_discord"](exit_with_parent=False)
"""


def print_channel(channel):
    for message in channel.messages.values():
        print("(private)" * message.ephemeral, message.text, [*message.files], [*message.buttons])
    print(f"-- {len(channel.messages)} message(s), {len(channel.threads)} thread(s)", flush=True)


async def main(directory):
    Path(directory, "sitecustomize.py").write_text(SITECUSTOMIZE)
    async with FakeDiscord.start_server() as fake:
        fake.route_limits = DISCORD_ROUTE_LIMITS
        channel, member = fake.add_channel(fake.add_guild()), new_id()
        print(
            f"In the bot's terminal:  export PYTHONPATH={directory} FAKE_DISCORD_PORT={fake.port}"
        )
        print(f"Token: {fake.token}\nChannel: {channel.id}")
        print("Type /rain start, or a button's label. Enter shows the channel.", flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            user_input = line.strip()
            if user_input.startswith("/rain "):
                await fake.invoke_command(channel, member, user_input.split()[1])
            elif matches := [
                message for message in channel.messages.values() if user_input in message.buttons
            ]:
                await fake.click_button(
                    matches[-1], member, matches[-1].buttons[user_input].get("custom_id")
                )
            await asyncio.sleep(1 if user_input else 0)
            print_channel(channel)


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        asyncio.run(main(directory))
