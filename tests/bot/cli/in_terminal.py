"""Run the launcher on a pseudo-terminal, relay its output, and exit with its exit code.

SIGUSR1 closes the terminal, and sends SIGHUP to the launcher's process group as a shell would.
"""

import os
import pty
import signal
import sys
from contextlib import suppress
from pathlib import Path

LAUNCHER = Path(__file__).parents[2] / "process/launcher.py"

if __name__ == "__main__":
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(sys.executable, [sys.executable, str(LAUNCHER), *sys.argv[1:]])
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with suppress(KeyboardInterrupt, OSError):
        while output := os.read(terminal, 4096):
            os.write(1, output.replace(b"\r\n", b"\n"))
    os.close(terminal)
    os.killpg(pid, signal.SIGHUP)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
