"""Record the rule tables and every scenario file again, on each Airflow given."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from .compare import RECORDINGS

HERE = Path(__file__).parent
ASK_VERSION = "from importlib.metadata import version; print(version('apache-airflow'))"


def run(*command):
    print("+", *command, flush=True)
    subprocess.run(command, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", metavar="PYTHON", help="a Python that has Airflow")
    parser.add_argument("--folder", type=Path, default=RECORDINGS, help="where the recordings are")
    options = parser.parse_args()
    files = sorted(options.folder.glob("*.json"))
    for python in options.pythons:
        run(python, HERE / "make_rule_tables.py", options.folder)
        if subprocess.check_output([python, "-c", ASK_VERSION], text=True).startswith("1."):
            continue  # the scenario recorder needs Airflow 2 or 3
        for file in files:
            run(python, HERE / "record.py", file, "--fresh")
            for own in (s for s in json.loads(file.read_bytes()) if "parallelism" in s):
                only = ["--only", f"^{own['id']}$", "--workers", str(own["parallelism"])]
                run(python, HERE / "record.py", file, "--fresh", "--repeat", "1", *only)
    for file in files:
        if any("may_vary" in scenario for scenario in json.loads(file.read_bytes())):
            run(sys.executable, "-m", f"{__package__}.order_check", file, "--write")


if __name__ == "__main__":
    main()
