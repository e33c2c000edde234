"""Open the Trigger Lab course in JupyterLab, or run one of the commands below."""

import os
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

from .copying import copy_lessons
from .dag.errors import LabError
from .engine.versions import NEWEST, VERSIONS
from .shipped import NOTEBOOKS

HOME, FIRST = "~/trigger-lab-lessons", "00_start_here.ipynb"


def open_course(folder: Path, options: list[str], notebook: str = FIRST) -> int:
    """Copy the lessons, then run JupyterLab on them until it is shut down."""
    copy_lessons(folder)
    from jupyterlab.labapp import LabApp

    place = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{notebook}"]
    LabApp.launch_instance([*place, "--allow-root", *options])  # type: ignore[no-untyped-call]
    return 0


def notebook_of(number: str) -> str:
    lessons = {path.name[:2]: path.name for path in sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))}
    if number.zfill(2) not in lessons:
        raise LabError(f"There is no lesson {number}. Choose from: {', '.join(lessons)}.")
    return lessons[number.zfill(2)]


def add_file_commands(add: Callable[..., ArgumentParser]) -> None:
    runs_code = "(runs their top-level code)"
    table = add("what-if", help=f"print what each single event does in DAG files {runs_code}")
    traps = add("traps", help=f"find trigger rule traps in DAG files {runs_code}")
    diff = add("diff", help=f"print how two versions of DAG files behave differently {runs_code}")
    diff.usage = "%(prog)s [options] OLD NEW\n       %(prog)s [options] --since REV PATH"
    diff.add_argument("--since", metavar="REV", help="compare this git commit with the disk")
    traps.add_argument("--upgrade", action="store_true", help="also compare Airflow 2.11 with 3")
    traps.add_argument("--strict", action="store_true", help="exit with 1 on a possible trap too")
    pool = "a pool that exists; once you list one, there are no others"
    for each in (table, traps, diff):
        each.add_argument("files", type=Path, nargs="+", metavar="FILE_OR_FOLDER")
        each.add_argument("--python", help="a Python whose Airflow reads them (none is needed)")
        each.add_argument("--airflow", choices=VERSIONS, help="read and simulate as this version")
        each.add_argument("--pool", action="append", default=[], metavar="NAME=SLOTS", help=pool)
        formats = each.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="print JSON")
        if each is not traps:
            formats.add_argument("--markdown", action="store_true", help="print Markdown")


def run_on_files(command: str, given: Namespace) -> int:
    from .work.diff_command import compare_files
    from .work.tables import print_tables
    from .work.traps.command import check_files

    return {"what-if": print_tables, "traps": check_files, "diff": compare_files}[command](given)


def report_on_class(folders: list[Path], table: Path | None, names: bool) -> int:
    from .teach.classroom import files, report

    room = files.Room(folders)
    print(report.as_text(room, names))
    if table:
        report.save_csv(table, report.as_csv(room, names))
    return 0


def explain_real_run(given: Namespace) -> int:
    from .work.real_runs import replay

    options = {name: getattr(given, name) for name in ("user", "allow_http", "timeout", "airflow")}
    real = replay(given.source, given.dag, **options)
    if given.save:
        real.save(given.save)
    print(real.why(given.task or real.task), real.heading, sep="\n\n")
    return 0


def complain(error: object) -> int:
    print(f"trigger-lab: {error}", file=sys.stderr)
    return 2


def full_path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def run(words: list[str]) -> int:
    usage = "trigger-lab [FOLDER] [JupyterLab's options]\n       trigger-lab COMMAND ..."
    parser = ArgumentParser("trigger-lab", usage, __doc__, f"FOLDER is {HOME} unless you give one.")
    commands = parser.add_subparsers(title="commands", prog="trigger-lab", metavar="COMMAND")
    add = commands.add_parser
    init = add("init", help="copy the lessons to a folder, and keep any that you edited")
    init.add_argument("folder", type=full_path, nargs="?", default=HOME)
    add("check", help="test the set-up and name the fix for what is missing")
    lesson = add("open", help="open the course at one lesson")
    lesson.add_argument("lesson", metavar="NUMBER", help="such as 04")
    lesson.add_argument("folder", type=full_path, nargs="?", default=HOME)
    add_file_commands(add)
    why = add("why", help="explain a real DAG, run or task (reads only; set AIRFLOW_TOKEN)")
    why.add_argument("source", metavar="URL_OR_FILE", help="a page's address, or a saved run")
    why.add_argument("task", nargs="?", metavar="TASK")
    why.add_argument("--user", help="log in as this user, and ask for the password")
    why.add_argument("--dag", metavar="FILE", help="the DAG file, for what the API leaves out")
    why.add_argument("--save", metavar="FILE", help="also write the run to this file")
    why.add_argument("--airflow", choices=VERSIONS, help="use this version's rules instead")
    why.add_argument("--timeout", type=float, default=30, help="seconds to wait for each reply")
    why.add_argument("--allow-http", action="store_true", help="send the login unencrypted")
    report = add("report", help="print a class's results, from the progress files below folders")
    report.add_argument("folders", type=full_path, nargs="+", metavar="FOLDER")
    report.add_argument("--csv", type=full_path, metavar="FILE", help="also write this table")
    report.add_argument("--no-names", action="store_true", help="number the learners instead")
    sheet = add("worksheet", help="write a printable worksheet and its answer key to a folder")
    sheet.add_argument("folder", type=full_path)
    sheet.add_argument("--lessons", nargs="+", default=(), help="such as 01 03, or workshop")
    sheet.add_argument("--airflow", default=NEWEST, help=f"the version, by default {NEWEST}")
    first = words[0] if words else "-"
    if first not in (*commands.choices, "-h", "--help"):
        if first.startswith("-"):
            return open_course(full_path(HOME), words)
        close = get_close_matches(first, list(commands.choices), cutoff=0.75)
        if close and Path(first).name == first and not Path(first).is_dir():
            raise LabError(f"Did you mean {close[0]!r}? For a new folder, write ./{first}")
        return open_course(full_path(first), words[1:])
    given = parser.parse_args(words)
    if first == "init":
        copy_lessons(given.folder)
        return 0
    if first == "open":
        return open_course(given.folder, [], notebook_of(given.lesson))
    if first in ("what-if", "traps", "diff"):
        return run_on_files(first, given)
    if first == "why":
        return explain_real_run(given)
    if first == "report":
        return report_on_class(given.folders, given.csv, not given.no_names)
    if first == "worksheet":
        from .teach.printables import write_worksheet

        print(*write_worksheet(given.folder, given.lessons, given.airflow), sep="\n")
        return 0
    from . import setup_check

    print(text := setup_check.report())
    return int(not text.endswith(setup_check.READY))


def main(words: list[str] | None = None) -> int:
    """The `trigger-lab` command. Returns its exit status."""
    # A report may hold task ids that this terminal's encoding lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: complain(message)  # type: ignore[assignment]
            return run(sys.argv[1:] if words is None else words)
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LabError, OSError) as error:
        return complain(error)
    except KeyboardInterrupt:
        return 130
