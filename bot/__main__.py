"""Entry point for `python -m bot`. With no arguments, it runs the bot."""

import sys
from pathlib import Path

if __name__ == "__main__":
    if not __package__:  # run as a script: sys.path has bot/, not the project root
        sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from bot.cli.main import main

    sys.exit(main())
