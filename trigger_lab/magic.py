"""`%%dag`: a cell whose text is a real DAG file."""

from argparse import Namespace
from keyword import iskeyword
from typing import Any

from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring

VIEWS = ("graph", "what_if", "timeline", "grid", "code", "text")


@magics_class
class DagMagic(Magics):
    shell: Any

    @cell_magic
    @magic_arguments()
    @argument(
        "name", nargs="?", help="a variable to hold the DAG. For several, it holds a dict by id"
    )
    @argument("--airflow", help="the version to simulate, such as 2.11 (default: by the imports)")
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
        from .airflow_io.load import prepare_for_a_cell, read_cell
        from .dag.errors import LabError

        try:
            given = parse_argstring(self.dag, line.partition(" #")[0])
        except ValueError:
            raise LabError("The line with %%dag opens a quote. Close it, or remove it.") from None
        for name, value in vars(given).items():  # IPython leaves the quotes on
            if isinstance(value, str):
                setattr(given, name, value.strip("'\""))
            elif isinstance(value, list):
                setattr(given, name, [word.strip("'\"") for word in value])
        if given.name and (iskeyword(given.name) or not given.name.isidentifier()):
            raise LabError(f"{given.name!r} is no name for a variable. An option starts with --.")
        try:
            # The magic's own line counts, so that line numbers are those that the editor shows.
            dags = read_cell("\n" + cell.removeprefix("\ufeff"), given.airflow, given.timeout)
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

            return unanswered(given.exercise, error)
        finally:
            prepare_for_a_cell()


def _shown(dags: list[Any], given: Namespace) -> object:
    from .panels.findings import FindingsModel
    from .panels.lab import Lab, LabModel
    from .panels.model import Model
    from .panels.panel import Panel
    from .panels.picker import Picker
    from .run import scenario_of
    from .trap_finder import find_traps

    def model_for(dag: Any) -> Model:
        start = scenario_of(dag, None, None)
        if given.traps:
            return FindingsModel(find_traps(start))
        return LabModel(start, given.controls, given.explain, view=given.view)

    model = model_for(dags[0]) if len(dags) == 1 else Picker(dags, model_for)
    return Lab(model) if isinstance(model, LabModel) else Panel(model)
