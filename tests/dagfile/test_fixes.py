"""Each kind of trap in a DAG file, before and after its advice is followed, on each reader."""

import pytest

from tests.dagfile.real import VERSIONS, ask, load_each, write
from trigger_lab import traps

HEAD = """from datetime import datetime, timedelta

from airflow.decorators import dag, task
from airflow.operators.empty import EmptyOperator

def job(name, kind=task, **arguments):
    return kind(task_id=name, **arguments)(lambda: None)()

@task(trigger_rule="one_failed")
def watcher():
    raise RuntimeError

@task.branch
def choose(day):
    return "full" if day else "delta"

@task.short_circuit
def gate():
    return True

@dag(dag_id="NAME", start_date=datetime(2026, 1, 1), schedule=None)
def made():
    BODY

dag = made()
"""
JOIN = "choose([]) >> [job('full'), job('delta')] >> job('join')"
WATCHED = "\n    made_so_far = a.operator.dag.tasks\n    made_so_far >> watcher()"
DAG_ARGUMENTS = "schedule=None"
# The kind, the DAG's body, further changes to the file, and the changes that its advice asks for.
FILES = {
    "watcher": (
        "hidden_failure",
        "a = job('a')\n    a >> job('tidy', trigger_rule='all_done')",
        {},
        {"'all_done')": "'all_done')" + WATCHED},
    ),
    "leaf": (
        "hidden_failure",
        "a = job('a')\n    a >> job('tidy', trigger_rule='all_done')",
        {},
        {"a >> job(": "a >> EmptyOperator(task_id='done')\n    a >> job("},
    ),
    "join": ("never_runs", JOIN, {}, {"'join'": "'join', {fix}"}),
    "choice": (
        "bad_choice",
        "choose([]) >> [job('full'), job('delta')]",
        {'"full" if': '"ful" if'},
        {'"ful" if': '"full" if'},
    ),
    "pick": (
        "pick_is_skipped",
        "last = job('delta')\n    choose([]) >> [full := job('full'), last]\n    full >> last",
        {},
        {"job('delta'": "job('delta', {fix}"},
    ),
    "timeout": (
        "timeout_skips_teardown",
        "up = job('up')\n    up >> job('work') >> job('down').as_teardown(setups=up)",
        {DAG_ARGUMENTS: "schedule=None, dagrun_timeout=timedelta(hours=1)"},
        {
            ", dagrun_timeout=timedelta(hours=1)": "",
            "'work'": "'work', execution_timeout=timedelta(hours=1)",
        },
    ),
    "orphan": (
        "handler_without_parent",
        "job('a'), watcher()",
        {},
        {"), watcher": ") >> watcher"},
    ),
    "result": (
        "rule_is_ignored",
        "b = job('b')\n    b.trigger_rule = 'none_failed'\n    job('a') >> b",
        {},
        {"')\n    b.trigger_rule = 'none_failed'": "', trigger_rule='none_failed')"},
    ),
    "argument": (
        "argument_is_ignored",
        "job('a')",
        {DAG_ARGUMENTS: "schedule=None, default_args={'max_active_runs': 1}"},
        {"default_args={'max_active_runs': 1}": "max_active_runs=1"},
    ),
    "gate": (
        "forced_skip",
        "gate() >> job('b', trigger_rule='none_failed')",
        {},
        {
            "gate() >>": "gate() >> EmptyOperator(task_id='between') >>",
            "short_circuit": "short_circuit(ignore_downstream_trigger_rules=False)",
        },
    ),
    "early": (
        "early_cleanup",
        "a, b, z = job('a'), job('b'), job('z', trigger_rule='all_done')\n"
        "    [a, b] >> job('c') >> z" + WATCHED,
        {},
        {">> z": ">> z\n    [a, b] >> z"},
    ),
    "passes": (
        "passes_gate",
        "gate() >> job('a') >> job('b', trigger_rule='none_failed')",
        {"short_circuit": "short_circuit(ignore_downstream_trigger_rules=False)"},
        {"trigger_rule='none_failed'": "{fix}"},
    ),
    "always": (
        "starts_at_once",
        "a = job('a')\n    a >> job('b', trigger_rule='always')" + WATCHED,
        {},
        {"trigger_rule='always'": "{fix}"},
    ),
}


def changed(text, changes, fix=""):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new.replace("{fix}", fix))
    return text


def before_and_after(folder, python):
    """The DAGs by name. The files are left as the advice has changed them."""
    texts = {
        name: changed(HEAD.replace("NAME", name).replace("BODY", body), changes)
        for name, (_, body, changes, _) in FILES.items()
    }
    paths = write(folder, texts)
    dags = load_each(paths.values(), python)
    before = {name: dags(path)[name] for name, path in paths.items()}
    for name, (kind, _, _, advice) in FILES.items():
        [finding] = [each for each in traps(before[name]) if each.kind == kind]
        write(folder, {name: changed(texts[name], advice, finding.fix_code)})
    dags = load_each(paths.values(), python)
    return before, {name: dags(path)[name] for name, path in paths.items()}


@pytest.mark.filterwarnings("ignore:The key .* in default_args")
def test_each_trap_is_gone_once_its_advice_is_followed(reader, tmp_path):
    before, after = before_and_after(tmp_path, reader)
    assert (before["argument"].max_active_runs, after["argument"].max_active_runs) == (16, 1)
    left = {name: [each.kind for each in traps(dag)] for name, dag in after.items()}
    assert {name: kinds for name, kinds in left.items() if kinds} == {"gate": ["passes_gate"]}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.filterwarnings("ignore:The key .* in default_args")
def test_real_airflow_runs_the_task_once_it_has_the_rule(version, airflow_python, tmp_path):
    before_and_after(tmp_path, None)
    for name in FILES.keys() - {"join", "pick"}:
        (tmp_path / f"{name}.py").unlink()
    runs = ask(airflow_python(version), "run", tmp_path)
    assert runs["join"]["states"]["join"] == runs["pick"]["states"]["delta"] == "success"
