"""Install Trigger Lab in a .venv folder beside this file, then run one of its commands.

python bootstrap.py trigger-lab    opens the course
python bootstrap.py pytest         runs the tests
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "trigger-lab-installed"


def step(arguments: "list[str]", advice: str) -> None:
    if subprocess.call([str(PYTHON), "-m", *arguments], stdout=subprocess.DEVNULL):
        sys.exit(f"\nThe installation failed. {advice} Then run this command again.")


def install(extras: str) -> None:
    """Install, unless this folder and this pyproject.toml are what was installed last time."""
    wanted = os.fsencode(ROOT) + b"\n" + (ROOT / "pyproject.toml").read_bytes()
    enough = (wanted + extras.encode(), wanted + b"[test]")
    if not PYTHON.exists():  # also when the Python that it linked to has been removed
        venv.create(VENV, clear=True, symlinks=os.name != "nt")
    elif STAMP.exists() and STAMP.read_bytes() in enough:
        return
    print(f"Installing Trigger Lab in {VENV}. This takes a minute or two, once.", flush=True)
    step(["ensurepip"], "On Debian or Ubuntu, install the package python3-venv.")
    step(["pip", "install", "-qe", f"{ROOT}{extras}"], "Check the network and pip's message.")
    # As pip does for other packages. Where Python may write no cache, each start would compile.
    step(["compileall", "-q", str(ROOT / "trigger_lab")], "Restore the files of this folder.")
    STAMP.write_bytes(enough[0])


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (no installer has checked it yet)
        sys.exit(f"Trigger Lab needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    install("" if sys.argv[1] == "trigger-lab" else "[test]")  # a learner needs no test tools
    # As a module, because the scripts in a .venv stop working when its folder moves.
    command = subprocess.Popen([str(PYTHON), "-m", sys.argv[1].replace("-", "_"), *sys.argv[2:]])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the command, which decides
    signal.signal(signal.SIGTERM, lambda *_: command.terminate())
    return command.wait()


if __name__ == "__main__":
    sys.exit(main())
