"""Each kind of fix, applied to a DAG file as worded. Real Airflow then imports and runs it."""

import re

import pytest

from tests.airflow.real import VERSIONS, ask, load_each, write
from trigger_lab import traps

HEAD = """from datetime import datetime

from airflow.decorators import dag, task
from airflow.exceptions import AirflowSkipException

def job(name, does=None, kind=task, **arguments):
    def code():
        if isinstance(does, Exception):
            raise does
        return does

    return kind(task_id=name, **arguments)(code)()

BAD, SKIP = RuntimeError(), AirflowSkipException()

@dag(dag_id="{name}", start_date=datetime(2026, 1, 1), schedule="@daily", catchup=False)
def made():
{body}

dag = made()
"""
ALL_DONE, SHORT, BRANCH = 'trigger_rule="all_done"', "kind=task.short_circuit", "kind=task.branch"
PATHS = f'job("pick", "a", {BRANCH}) >> [job("a"), job("b")]'
# Each file acts out its finding. With it: the kind, words of the fix, and how the mended DAG ends.
FILES = {
    "teardown": (
        f'job("create") >> job("run", BAD) >> job("delete", {ALL_DONE})',
        ("hidden_failure", "its teardown", {"the run": "failed", "delete": "success"}),
    ),
    "blocked": (
        'job("create_cluster") >> job("run", BAD) >> job("delete_cluster")',
        ("blocked_cleanup", "its teardown", {"the run": "failed", "delete_cluster": "success"}),
    ),
    "watcher": (
        f'job("up").as_setup() >> job("run", BAD) >> job("tell", {ALL_DONE})',
        ("hidden_failure", "Add a watcher", {"the run": "failed", "tell": "success"}),
    ),
    "gated_watcher": (
        f'gate = job("gate", False, {SHORT})\n'
        f'[gate >> job("run"), job("other", BAD)] >> job("end")',
        ("hidden_failure", "spares a watcher", {"the run": "failed", "run": "skipped"}),
    ),
    "join": (
        f'{PATHS} >> job("join")',
        ("never_runs", "`join` this argument", {"join": "success", "b": "skipped"}),
    ),
    "direct_edge": (
        f'pick, join = job("pick", "join", {BRANCH}), job("join")\n'
        'pick >> job("a") >> join << pick',
        ("pick_is_skipped", "`join` this argument", {"join": "success", "a": "skipped"}),
    ),
    "early_join": (
        f'pick, join = job("pick", "a", {BRANCH}), job("join", trigger_rule="one_success")\n'
        'pick >> job("a", BAD) >> join << pick',
        ("join_starts_early", "`join` this argument", {"join": "upstream_failed"}),
    ),
    "leak": (
        f'job("gate", False, {SHORT}, ignore_downstream_trigger_rules=False) >> '
        f'{PATHS} >> job("join", trigger_rule="none_failed")',
        ("passes_gate", "`join` this argument", {"join": "skipped"}),
    ),
    "flag": (
        f'job("gate", False, {SHORT}) >> job("run") >> job("cleanup", {ALL_DONE})',
        ("forced_skip", "`gate` this argument", {"run": "skipped", "cleanup": "success"}),
    ),
    "gap": (
        f'pick, audit = job("pick", "a", {BRANCH}), job("audit", trigger_rule="none_failed")\n'
        'pick >> job("a")\npick >> audit\njob("other") >> audit',
        ("forced_skip", "Remove the edge", {"audit": "success"}),
    ),
    "edges": (
        f'[job("a", BAD), job("b")] >> job("merge") >> job("cleanup", {ALL_DONE})',
        ("early_cleanup", "direct child", {"cleanup": "success"}),
    ),
    "alert": (
        '@task(trigger_rule="one_failed")\ndef alert():\n    print("Sent")\n'
        'job("run", BAD) >> alert()',
        ("hidden_failure", "End the code", {"the run": "failed", "alert": "failed"}),
    ),
    "more_edges": (
        '@task(trigger_rule="one_failed")\ndef watch():\n    raise RuntimeError()\n'
        f'job("run", BAD) >> job("tell", {ALL_DONE}) >> watch()',
        ("hidden_failure", "watch `run` too", {"the run": "failed", "watch": "failed"}),
    ),
    "leaf": (
        'read = job("read", BAD, trigger_rule="one_success")\n'
        f'[job("eu"), job("us")] >> read >> job("tell", {ALL_DONE})',
        ("hidden_failure", "Add a leaf", {"the run": "failed", "tell": "success"}),
    ),
    "handlers": (
        'run = job("run", BAD)\nrun >> job("publish")\n'
        'run >> job("undo", trigger_rule="one_failed") >> job("page", trigger_rule="one_failed")',
        ("handler_below_handler", "`page` this argument", {"the run": "failed", "page": "success"}),
    ),
    "unwatched": (
        'job("run") >> [job("load", BAD), job("alert", trigger_rule="one_failed")]',
        ("unwatched_failure", "watch `load` too", {"the run": "failed", "alert": "success"}),
    ),
    "outlives": (
        'up = job("up")\nup >> job("a") >> [job("b"), job("down").as_teardown(setups=up)]',
        ("outlives_cleanup", "a child of that work", {"the run": "success", "down": "success"}),
    ),
    "items": (
        "@task\ndef fetch(n):\n    if n == 0:\n        raise AirflowSkipException()\n    return n\n"
        'fetch.expand(n=[0, 1]) >> job("save")',
        ("one_item_skips_all", "`save` this argument", {"save": "success"}),
    ),
    "sensors": (
        "for n in range(16):\n"
        '    job(f"s{n}", True, kind=task.sensor)\njob("other", weight_rule="absolute", '
        "priority_weight=0)",
        ("sensors_fill_slots", "this argument", None),
    ),
}


def apply(text, finding):
    """Do what the fix says."""
    fix, code = finding.fix, finding.fix_code
    if found := re.match("Give `(.*?)`.* (this argument|the argument `(.*?)`)", fix):
        argument = found[3] or code
        name = 'f"s{n}"' if found[1] == "s0" else f'"{found[1]}"'
        start, rest = re.search(
            rf"(job\({re.escape(name)}[^)]*?)(, trigger_rule=\S*?)?\)", text
        ).group(1, 0)
        text = text.replace(rest, f"{start}, {argument})")
    if found := re.match("Remove the edge from `(.*?)` to `(.*?)`", fix):
        text = text.replace(f"    {found[1]} >> {found[2]}\n", "")
    if fix.startswith("End the code"):
        text = text.replace('print("Sent")\n', f'print("Sent")\n        {code}\n')
    if "Put this below the finished DAG" not in fix:
        return text
    imports = re.findall("(?m)^from .*\n", code)
    return "".join([*imports, text, re.sub("(?m)^from .*\n", "", code), "\n"])


def facts(dag):
    arguments = (
        "trigger_rule",
        "is_setup",
        "is_teardown",
        "ignore_downstream_trigger_rules",
        "mode",
    )
    tasks = {t.task_id: [getattr(t, name, None) for name in arguments] for t in dag.tasks}
    return tasks, set(dag.graph.edges)


@pytest.mark.parametrize("version", VERSIONS)
def test_each_fix_works_as_worded(version, airflow_python, tmp_path):
    texts = {
        name: HEAD.format(name=name, body=re.sub("(?m)^", "    ", body))
        for name, (body, _) in FILES.items()
    }
    paths = write(tmp_path, texts)
    dags, findings = load_each(paths.values(), None, version), {}
    for name, (_, (kind, words, _)) in FILES.items():
        [findings[name]] = [f for f in traps(dags(paths[name])[name]) if f.kind == kind]
        assert words in findings[name].fix, name
    write(tmp_path, {name: apply(texts[name], findings[name]) for name in FILES})

    python = airflow_python(version)
    for mended in (load_each(paths.values(), python), load_each(paths.values(), None, version)):
        for name, finding in findings.items():
            dag = mended(paths[name])[name]
            assert facts(dag) == facts(finding.fixed), name
            assert finding.kind not in [f.kind for f in traps(dag)], name
    # dag.test() knows no slots. It is slow on Airflow 3, where it runs only the new tasks.
    for name in ["sensors"] if version == "2.11" else FILES.keys() - {"teardown", "watcher", "gap"}:
        paths[name].unlink()
    for name, real in ask(python, "run", tmp_path).items():
        expected = FILES[name][1][2]
        assert (real["states"] | {"the run": real["state"]}).items() >= expected.items(), name
