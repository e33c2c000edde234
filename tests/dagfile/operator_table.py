"""Add the operators of an environment's providers to the stand-in's table. Run it in each:

    AIRFLOW_PYTHON tests/dagfile/operator_table.py

The providers can be installed without their dependencies. What is in the table already wins,
so start with an empty file ({}) and the newest environment.
"""

import ast
import importlib
import inspect
import json
import re
import sys
import textwrap
import warnings
from datetime import timedelta
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

FILE = Path(__file__).parents[2] / "trigger_lab/dagfile/stand_in/operators.json"
FOLDERS = {"operators", "sensors", "transfers", "decorators"}
MIXINS = ("SkipMixin", "BranchMixIn")
CORE = ("airflow.providers.standard", "airflow.sdk", "airflow.models", "airflow.decorators")
CORE += ("airflow.operators", "airflow.sensors")
# The defaults that matter, besides those of BaseOperator's and BaseSensorOperator's arguments.
ALSO = {"deferrable", "ignore_downstream_trigger_rules", "skip_on_exit_code", "wait_for_completion"}
SENSORS = {"poke_interval", "timeout", "mode", "soft_fail"}
MATTERS = {
    "deferrable",
    "retries",
    "retry_delay",
    "execution_timeout",
    "trigger_rule",
    "pool",
    *SENSORS,
}


class Anything(type):
    """A class that has every attribute, in place of one from a missing library."""

    def __getattr__(cls, name):
        if name.startswith(("__", "_abc")):
            raise AttributeError(name)
        return anything(name)

    def __getitem__(cls, _):
        return cls

    def __iter__(cls):
        return iter(())


def anything(name):
    def new(cls, *args, **kwargs):
        return args[0] if len(args) == 1 and callable(args[0]) else anything(name)

    return Anything(name, (), {"__new__": new})


class MissingLibraries:
    """The last finder. It answers only the providers' own imports."""

    def find_spec(self, name, path=None, target=None):
        frame = sys._getframe(1)
        while "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        wanted = frame.f_globals["__name__"].startswith("airflow.providers")
        if wanted and not name.startswith("airflow"):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        module = ModuleType(spec.name)
        module.__getattr__ = lambda name: (
            "99.0" if name == "__version__" else getattr(anything("x"), name)
        )
        return module

    def exec_module(self, module):
        pass


def parameters(kind):
    """By name, with the default that the nearest class gives."""
    found = {}
    for base in kind.__mro__[-2::-1]:
        if "__init__" in vars(base) and "Logging" not in base.__name__:
            named = list(inspect.signature(base.__init__).parameters.values())[1:]
            found |= {
                p.name: p.default for p in named if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
            }
    if "PythonOperator" in [base.__name__ for base in kind.__mro__]:
        found["provide_context"] = None  # Airflow 2 takes it out of **kwargs
    return found


def adjusted(kind, read):
    """The arguments that its __init__ sets from anything but a parameter of the same name."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(vars(kind)["__init__"])))
    except (KeyError, OSError, TypeError, SyntaxError):
        return []
    pairs = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            target = re.sub(r"^self\.|^kwargs\['|'\]$", "", ast.unparse(node.targets[0]))
            pairs += [(target, node.value)] if not isinstance(node.targets[0], ast.Name) else []
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("__init__"):
            pairs += [(keyword.arg, keyword.value) for keyword in node.keywords]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "kwargs.setdefault":
            pairs.append((getattr(node.args[0], "value", ""), node.args[1]))
    named = parameters(kind)
    matters = (
        read & MATTERS
        if "poke_interval" in named and "soft_fail" in named
        else read & MATTERS - SENSORS
    )
    return sorted({n for n, value in pairs if n in matters and n not in ast.unparse(value)})


def add(table, name, kind, root, read):
    """Add a row for the class, and for its bases."""
    bases = [b for b in kind.__bases__ if issubclass(b, root) or b.__name__ in MIXINS]
    if kind.__name__ != name or any(base.__name__ == name for base in bases):
        own = name if kind.__name__ == name else kind.__name__
        bases = [kind] if own != name else bases[0].__bases__
        bases = [b for b in bases if issubclass(b, root) or b.__name__ in MIXINS]
    for base in bases:
        if base.__name__ not in MIXINS:
            add(table, base.__name__, base, root, read)
    inherited = {k: v for base in bases[::-1] for k, v in parameters(base).items()}
    own = parameters(kind)
    changed = {
        k: v for k, v in own.items() if k in read and (k not in inherited or inherited[k] is not v)
    }
    values = {k: v.total_seconds() if isinstance(v, timedelta) else v for k, v in changed.items()}
    defaults = {k: v for k, v in values.items() if type(v) in (bool, int, float, str)}
    is_new = name not in table
    row = table.setdefault(
        name, {"bases": " ".join(b.__name__ for b in bases), "takes": "", "templates": ""}
    )
    if is_new and defaults and kind is not root:
        row["defaults"] = defaults
    if is_new and not kind.__module__.startswith(CORE) and (names := adjusted(kind, read)):
        row["adjusts"] = names
    if kind.__module__.startswith(CORE):
        row["core"] = True
    fields = kind.template_fields if isinstance(kind.template_fields, (list, tuple, set)) else ()
    row["takes"] = " ".join(sorted({*row["takes"].split(), *own.keys() - inherited.keys()}))
    row["templates"] = " ".join(sorted({*row["templates"].split(), *map(str, fields)}))


def main():
    warnings.simplefilter("ignore")
    import airflow
    from airflow.decorators import task
    from airflow.providers_manager import ProvidersManager

    new = airflow.__version__ >= "3"
    root = importlib.import_module("airflow.sdk" if new else "airflow.models").BaseOperator
    sensor = importlib.import_module("airflow.sdk" if new else "airflow.sensors.base")
    read = {*parameters(sensor.BaseSensorOperator), *ALSO}
    sys.meta_path.append(MissingLibraries())
    table, top, failed = json.loads(FILE.read_bytes()), Path(airflow.__file__).parent, []
    for path in sorted(top.rglob("*.py"), key=lambda p: ("standard" not in p.parts, p)):
        parts = path.relative_to(top.parent).with_suffix("").parts
        if FOLDERS.isdisjoint(parts) or "example_dags" in parts:
            continue
        try:
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        except Exception as error:
            failed.append(f"{'.'.join(parts)}: {error!r:.100}")
            continue
        for name, kind in list(vars(module).items()):
            if isinstance(kind, type) and issubclass(kind, root):
                add(table, name, kind, root, read)
    for name in sorted(ProvidersManager().taskflow_decorators):
        try:
            needs = {"python": "python"} if name.endswith("external_python") else {}
            add(
                table,
                f"@{name}",
                getattr(task, name)(**needs)(lambda: None).operator_class,
                root,
                read,
            )
        except Exception as error:
            failed.append(f"@task.{name}: {error!r:.100}")
    rows = (f"{json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table))
    FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")
    print(*failed, f"{len(table)} classes; {len(failed)} modules did not import", sep="\n")


if __name__ == "__main__":
    main()
