"""`%%dag`: a cell whose text is a real DAG file."""

import ast
from argparse import Namespace
from dataclasses import replace
from importlib.util import find_spec
from keyword import iskeyword
from typing import Any

from IPython.core.error import InputRejected
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

VIEWS = ("graph", "what_if", "timeline", "grid", "code", "text")
# The last `%%dag` line of each cell, by the cell's id. A lesson that opens adds those it has lost.
LINES: dict[str, str] = {}


class FirstLineLost(InputRejected):
    """A DAG file's cell does not start with `%%dag`."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class FirstLines(ast.NodeTransformer):
    """Stops a DAG file that was pasted over its `%%dag` line, and names the line to put back."""

    line = ""  # that of the cell which is about to run

    def note(self, cell: Any) -> None:
        first = cell.raw_cell.strip().partition("\n")[0]
        if cell.cell_id and first.startswith("%%dag"):
            LINES[cell.cell_id] = first
        self.line = LINES.get(cell.cell_id, "%%dag")

    def visit(self, node: ast.AST) -> ast.AST:
        # With Airflow in the kernel a DAG file is good Python, but it answers no exercise.
        if _starts_with_airflow(node) and ("--exercise" in self.line or not find_spec("airflow")):
            raise FirstLineLost(
                f"This cell is a DAG file, so make `{self.line}` its first line and run it again."
            )
        return node


def _starts_with_airflow(cell: ast.AST) -> bool:
    """Whether it imports Airflow before it does anything else, such as installing it."""
    for statement in ast.iter_child_nodes(cell):
        match statement:
            case ast.Import(names=[ast.alias(name=module), *_]) | ast.ImportFrom(module=module):
                if str(module).partition(".")[0] == "airflow":
                    return True
            case ast.Expr(value=ast.Constant()):  # a docstring
                pass
            case _:
                break
    return False


def register(shell: Any) -> None:
    shell.register_magics(DagMagic)
    if not any(isinstance(each, FirstLines) for each in shell.ast_transformers):
        shell.ast_transformers.append(first_lines := FirstLines())
        shell.events.register("pre_run_cell", first_lines.note)


@magics_class
class DagMagic(Magics):
    shell: Any

    # IPython takes `%%dag` on any line but the first for a line magic of this name.
    @line_magic("%dag")  # type: ignore[arg-type]
    def not_first(self, line: str) -> None:
        """Say that `%%dag` must be the first line of its cell."""
        raise FirstLineLost(
            "The line with %%dag must be the first line of its cell, so move or delete "
            "everything above it, comments too."
        )

    @cell_magic
    @magic_arguments()
    @argument(
        "name", nargs="?", help="a variable to hold the DAG. For several, it holds a dict by id"
    )
    @argument("--airflow", help="the version that reads it, such as 2.11 (default: by the imports)")
    @argument("--id", help="which DAG, if the cell makes several")
    @argument("--explain", metavar="TASK", help="the task to explain first, or run")
    @argument(
        "--controls", nargs="+", metavar="SETTING", help="which dropdowns to show, as for lab()"
    )
    @argument("--view", choices=VIEWS, default="graph", help="the view that opens")
    @argument("--traps", action="store_true", help="show the DAG's traps in place of its lab")
    @argument("--exercise", metavar="NAME", help="answer this exercise with the DAG")
    @argument("--lab", metavar="NAME", help="open this experiment's lab on the DAG")
    @argument("--quiet", action="store_true", help="show nothing")
    @argument("--timeout", type=float, default=60, help="seconds that the cell may take to import")
    def dag(self, line: str, cell: str) -> object:
        """Read the cell as an Airflow DAG file, and show its lab. You need no Airflow.

        The cell's top-level code runs, in a process of its own. The code of its tasks never does.
        """
        # The libraries load at the first cell, so that `import trigger_lab` stays quick.
        from .dag.errors import LabError
        from .dagfile.load import prepare_for_a_cell, read_cell

        given = _options(self.dag, line)
        try:
            if any(text.startswith("%%dag") for text in cell.splitlines()):
                raise LabError("The cell has a second line with %%dag, so delete that line.")
            # The magic's own line counts, so that line numbers are those that the editor shows.
            text = "\n" + cell.removeprefix("\ufeff")
            dags = read_cell(text, _version(given), given.timeout)
            for dag in dags.values():
                dag.origin = replace(dag.origin, cell=f"%%dag {line}".strip() + text)
            chosen = [dags[given.id]] if given.id else list(dags.values())
            if given.name:
                self.shell.user_ns[given.name] = chosen[0] if len(chosen) == 1 else dags
            if (name := given.exercise or given.lab) and not given.quiet:
                from .course import exercise

                return exercise(name, chosen, cell)
            return None if given.quiet else _shown(chosen, given)
        except LabError as error:
            if not given.exercise or given.quiet:
                raise
            from .course.panels import unanswered

            return unanswered(given.exercise, error, cell)
        finally:
            prepare_for_a_cell()


def _options(magic: Any, line: str) -> Namespace:
    from .dag.errors import LabError

    try:
        given: Namespace = parse_argstring(magic, line.partition(" #")[0])
    except ValueError:
        raise LabError("The line with %%dag opens a quote. Close it, or remove it.") from None
    for name, value in vars(given).items():  # IPython leaves the quotes on
        if isinstance(value, str):
            setattr(given, name, value.strip("'\""))
        elif isinstance(value, list):
            setattr(given, name, [word.strip("'\"") for word in value])
    if given.name and (iskeyword(given.name) or not given.name.isidentifier()):
        raise LabError(f"{given.name!r} is no name for a variable. An option starts with --.")
    return given


def _version(given: Namespace) -> str | None:
    """The Airflow that reads the cell. An answer must suit the one that its exercise is on."""
    if given.airflow or not given.exercise:
        return given.airflow  # type: ignore[no-any-return]
    from .course import my_airflow
    from .course.lessons import find

    return find(given.exercise).airflow or my_airflow()


def _shown(dags: list[Any], given: Namespace) -> object:
    from .panels.lab import Lab, LabModel
    from .panels.model import Model
    from .panels.panel import Panel
    from .panels.picker import Picker
    from .run import scenario_of

    def model_for(dag: Any) -> Model:
        if given.traps:
            from .work.traps import traps

            findings: Model = traps(dag).model()
            return findings
        return LabModel(
            scenario_of(dag, None, None), given.controls, given.explain, view=given.view
        )

    model = model_for(dags[0]) if len(dags) == 1 else Picker(dags, model_for)
    return Lab(model) if isinstance(model, LabModel) else Panel(model)
