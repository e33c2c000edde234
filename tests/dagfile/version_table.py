"""Write the stand-in's table of what one Airflow version takes. Run it with each version:

    AIRFLOW_HOME=$(mktemp -d) AIRFLOW_PYTHON tests/dagfile/version_table.py

Names come from importing every module. Types come from trying a value of each type as each
argument, on a DAG that is then validated and serialized, as the DAG processor does.
"""

import importlib
import inspect
import json
import logging
import re
import sys
import warnings
from datetime import date, datetime, time, timedelta
from pathlib import Path

import airflow
from inside import as_the_processor_does


def function(): ...


FOLDER = Path(__file__).parents[2] / "trigger_lab/dagfile/stand_in/versions"
TOP = Path(airflow.__file__).parent
ANY = "*"
# Airflow's inner workings, which DAG files do not use. We take any name in them.
INNER = ["_shared", "_vendor", "api", "api_connexion", "api_fastapi", "api_internal", "auth", "cli"]
INNER += ["config_templates", "dag_processing", "example_dags", "executors", "jobs", "migrations"]
INNER += ["security", "task.task_runner", "ti_deps", "ui", "www", "sdk._shared", "sdk.api"]
INNER += ["sdk.execution_time", "providers.standard.example_dags"]
DECORATORS = ["python", "bash", "branch", "sensor", "short_circuit", "virtualenv"]
DECORATORS += ["external_python", "branch_virtualenv", "branch_external_python"]
# An import is suggested only from these.
PUBLIC = re.compile(
    r"airflow(\.(sdk|providers\.standard|operators|sensors|decorators|models|utils|exceptions"
    r"|timetables|hooks|datasets)(\.[a-z]\w*)*)?"
)
FIRST = ("airflow.sdk", "airflow", "airflow.decorators")
# Providers that come with Airflow. Their versions vary, so we keep only what they cannot lack.
BUNDLED = ("common/sql", "smtp", "http")
SAMPLES = {
    "None": [None],
    "bool": [True],
    "int": [1, 2],
    "float": [1.5, 2.0],
    "str": ["x", "1", "2026-01-01", "@daily"],
    "list": [["x"], [1]],
    "tuple": [("x",), (1,)],
    "set": [{"x"}, {1}],
    "dict": [{"x": "x"}, {"x": 1}],
    "timedelta": [timedelta(minutes=1)],
    "datetime": [datetime(2026, 1, 1)],
    "date": [date(2026, 1, 1)],
    "time": [time(1)],
    "function": [function],
}
# Our samples of these types may just have the wrong content, so the annotation counts too.
ANNOTATED = {
    "str": r"(?<![\[,] )(?<!\[)\bstr\b|Literal",
    "dict": "[dD]ict|Mapping",
    **dict.fromkeys(("list", "tuple", "set"), "list|Iterable|Collection|Sequence|Container"),
}
NOT_TRIED = {"dag", "task_group", "parent_group", "task_id", "dag_id", "group_id", "subdag"}


def is_listed(module):
    name = module.removeprefix("airflow.")
    is_provider = name.startswith("providers.") and not name.startswith("providers.standard")
    return not is_provider and not any(name.startswith(f"{inner}.") for inner in INNER)


def module_of(path):
    return ".".join(path.relative_to(TOP.parent).with_suffix("").parts).removesuffix(".__init__")


def import_all():
    """Every module, also those that exist only to keep old names. None if it did not import."""
    found = {}
    for path in sorted(TOP.rglob("*.py")):
        name = module_of(path)
        if is_listed(name) and not name.endswith("__main__"):
            try:
                found[name] = importlib.import_module(name)
            except Exception:  # it needs a package that a user may have
                found[name] = None
    loaded = {name: module for name, module in sys.modules.items() if is_listed(name)}
    found |= {name: module for name, module in loaded.items() if name.startswith("airflow.")}
    return found | {f"airflow.{name}": None for name in INNER if f"airflow.{name}" in found}


def has(module, name):
    try:
        return hasattr(module, name)
    except Exception as error:  # an old name of a provider that a user may have
        return isinstance(error.__cause__ or error, ModuleNotFoundError)


def names_in(module, everywhere):
    if module is None or has(module, "NoSuchName"):
        return ANY
    names = set(vars(module))
    if "__getattr__" in names:
        package = sys.modules[module.__name__.rpartition(".")[0] or "airflow"]
        files = [vars(each).get("__file__") for each in (module, package)]
        quoted = re.findall(r'"(\w+)"', "".join(Path(f).read_text() for f in files if f))
        names |= {name for name in sorted({*everywhere, *quoted}) if has(module, name)}
    return " ".join(sorted(name for name in names if not name.startswith("_")))


def homes_of(modules):
    """For each public class and function, the module to import it from."""
    homes = {}
    public = sorted(filter(PUBLIC.fullmatch, modules), key=lambda n: (".utils" in n, len(n)))
    for name in [name for name in FIRST if name in modules] + public:
        module = modules[name]
        exported = vars(module).get("__all__", ()) if name in FIRST else ()
        for word in [*exported, *(vars(module) if module else ())]:
            value = getattr(module, word, None)
            made_in = str(getattr(value, "__module__", ""))
            is_own = made_in == name or (name != "airflow" and made_in.startswith(f"{name}."))
            is_own |= name == "airflow.sdk.exceptions" and made_in.startswith("airflow.")
            if word[0] != "_" and callable(value) and (is_own or word in exported):
                homes.setdefault(word, name)
    return dict(sorted(homes.items()))


def parameters(kind):
    """By name, as the nearest class declares them."""
    found = {}
    for base in kind.__mro__[-2::-1]:
        if "__init__" in vars(base) and "Logging" not in base.__name__:
            named = list(inspect.signature(base.__init__).parameters.values())[1:]
            found |= {p.name: p for p in named if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    return found


def error_of(make, arguments):
    try:
        as_the_processor_does(make(**arguments))
    except Exception as error:
        return error
    return None


def least_arguments(kind, make):
    """The arguments that it cannot be made without, with values that it takes."""
    usual = {"python_callable": function, "python": sys.executable}
    usual |= {"options": ["x"], "week_day": "Monday", "delta": timedelta(1)}
    usual |= dict.fromkeys(("target_time", "target_lower", "target_upper"), time(1))
    usual |= {"time_to_wait": timedelta(1)}
    if "DateTime" in kind.__name__:
        usual["target_time"] = datetime(2026, 1, 1)
    required = (p.name for p in parameters(kind).values() if p.default is p.empty)
    given = {name: usual.get(name, "x") for name in required if name not in NOT_TRIED}
    for name in list(given):  # a subclass may supply it
        fewer = {other: value for other, value in given.items() if other != name}
        error = error_of(make, fewer)
        if not (isinstance(error, Exception) and f"'{name}'" in str(error)):
            given = fewer
    return given


def types_of(parameter, make, least):
    """The types that Airflow takes for this argument."""
    found = []
    for word, samples in SAMPLES.items():
        is_declared = re.search(ANNOTATED.get(word, "$^"), str(parameter.annotation))
        if word == "str" and isinstance(parameter.default, str):
            is_declared = True
        if is_declared or any(not error_of(make, least | {parameter.name: s}) for s in samples):
            found.append(word)
    return found


def signature_of(kind, make, inherited=()):
    least = least_arguments(kind, make)
    own = {n: p for n, p in parameters(kind).items() if n not in inherited and n[0] != "_"}
    row = {"takes": set(own), "needs": set(least), "types": {}}
    if not error_of(make, least):
        if not error_of(make, least | {"provide_context": True}):  # taken out of **kwargs
            row["takes"].add("provide_context")
        for name in sorted(own.keys() - NOT_TRIED):
            types = types_of(own[name], make, least)
            if set(types) - {"None"} and len(types) < len(SAMPLES):
                row["types"][name] = " ".join(types)
    return row | {key: " ".join(sorted(row[key])) for key in ("takes", "needs")}


def signatures(modules, homes):
    from airflow.decorators import task

    def get(name):
        return getattr(modules[homes[name]], name)

    DAG, base = get("DAG"), get("BaseOperator")

    def dag(**arguments):
        with DAG("d", **{"start_date": datetime(2025, 1, 1)} | arguments) as made:
            get("EmptyOperator")(task_id="t")
        return made

    def inside_a_dag(maker, **fixed):
        def make(**arguments):
            with DAG("d", schedule=None) as made:
                maker(**fixed, **arguments)
            return made

        return make

    found = {
        "DAG": signature_of(DAG, dag),
        "TaskGroup": signature_of(get("TaskGroup"), inside_a_dag(get("TaskGroup"), group_id="g")),
        "BaseOperator": signature_of(base, inside_a_dag(base, task_id="t")),
    }
    kinds = {get(name) for name in homes}
    for kind in sorted((k for k in kinds if isinstance(k, type)), key=lambda k: k.__name__):
        if issubclass(kind, base) and kind is not base and "Decorated" not in kind.__name__:
            make = inside_a_dag(kind, task_id="t")
            found[kind.__name__] = signature_of(kind, make, parameters(base))
    for name in DECORATORS:

        def decorated(name=name, **arguments):
            getattr(task, name)(**arguments)(function)()

        kind = getattr(task, name)(python=sys.executable)(function).operator_class
        filled = {"python_callable", "op_args", "op_kwargs", "kwargs_to_upstream"}
        found[f"@{name}"] = signature_of(
            kind, inside_a_dag(decorated), {*parameters(base), *filled}
        )
    # Before it makes the operator, a decorator may check the arguments that it was given.
    own = signature_of(base, inside_a_dag(lambda **given: task(**given)(function)))["types"]
    found["@task"] = {"needs": "", "types": own}
    for path in sorted(p for n in BUNDLED for p in (TOP / "providers" / n).glob("*ors/*.py")):
        module = importlib.import_module(module_of(path))
        for name, kind in list(vars(module).items()):
            if name[0] != "_" and is_made_in(module, kind, base):
                found[name] = {
                    "needs": signature_of(kind, inside_a_dag(kind, task_id="t"))["needs"]
                }
    return found


def is_made_in(module, kind, base):
    return isinstance(kind, type) and issubclass(kind, base) and kind.__module__ == module.__name__


def habits():
    """How @task differs between versions."""
    from airflow.decorators import task

    def context_first(ti, rows): ...

    def works(action):
        try:
            return bool(action())
        except (ValueError, AttributeError):
            return False

    inner = task(retries=2)(function)
    return {
        "context_may_come_first": works(lambda: task(context_first)(rows=1)),
        "inner_decorator_wins": works(lambda: task(retries=1)(inner).kwargs["retries"] == 2),
    }


def main():
    warnings.simplefilter("ignore")
    modules = import_all()
    warnings.simplefilter("ignore")
    logging.disable()
    everywhere = {name for module in modules.values() if module for name in vars(module)}
    homes = homes_of(modules)
    context = modules.get("airflow.sdk.definitions.context")
    if not hasattr(context, "KNOWN_CONTEXT_KEYS"):
        context = modules["airflow.utils.context"]
    rules = modules[homes["TriggerRule"]].TriggerRule
    table = {
        "rules": " ".join(sorted(rule.value for rule in rules)),
        "context": " ".join(sorted(context.KNOWN_CONTEXT_KEYS)),
        **habits(),
        "signatures": signatures(modules, homes),
        "homes": homes,
        "modules": {name: names_in(modules[name], everywhere) for name in sorted(modules)},
    }
    path = FOLDER / f"{airflow.__version__.rpartition('.')[0]}.json"
    path.write_text(json.dumps(table, indent=0) + "\n", encoding="utf-8")
    print(f"{path}: {len(modules)} modules, {len(table['signatures'])} signatures")


if __name__ == "__main__":
    main()
