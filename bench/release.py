"""Runs release 0.4, found on PYTHONPATH, against the fake Discord through its own entry point."""

import sys

from tests.process.launcher import redirect_to_fake_discord

if __name__ == "__main__":
    redirect_to_fake_discord()
    from bot.cli.main import main

    assert sys.modules["bot"].__file__.startswith(sys.path[1]), "this is not the release's code"
    sys.exit(main())
