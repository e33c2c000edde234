"""What the trap finder makes of a file's code and comments, in each reader."""

import textwrap

import pytest

from tests.airflow.real import VERSIONS, ask, load_each, write
from trigger_lab import traps
from trigger_lab.airflow_io.load import read_cell

HEAD = """from datetime import datetime

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

def bash(name, command="true", **more):
    return BashOperator(task_id=name, bash_command=command, **more)

def page(context): ...

def note(context):
    print("Failed:", context.get("ti"))

def states(context):
    return [ti.state for ti in context["dag_run"].get_task_instances()]

FAST = "fast"

with DAG("{name}", start_date=datetime(2026, 1, 1), schedule={schedule}, {arguments}) as dag:
{body}
"""
HELPERS = """raise SystemExit("This file is never run.")
def verdict(context): assert not failures(context["dag_run"])
def failures(run): return run.get_task_instances(state="failed")
"""
CLEANUP = 'bash("load") >> bash("cleanup", trigger_rule="all_done")'
VM = 'bash("create_vm") >> bash("work") >> bash("delete_vm")'
CALLBACK = 'default_args={"on_failure_callback": page}'
LAST = 'bash("first") >> BashOperator({}\n    task_id="{}", bash_command="true",{}\n)'
RULE = '\n    trigger_rule="all_done",'
PICK = '@task{}\ndef pick(ds=None):\n{}\npick() >> [bash("fast"), slow := bash("slow")]\n'
BESIDE = '[slow, bash("prices")] >> bash("publish")'
POSSIBLE = "possible hidden_failure"
SKIPS = """from airflow.exceptions import AirflowSkipException
@task
def load(ds=None):
    if ds:
        raise AirflowSkipException()
[load(), bash("prices")] >> bash("publish")"""
JOIN = 'dag.get_task("fast") >> bash("join") << slow'


def below_load(rule, code, call="last()"):
    function = f"def last(path=None, **context):\n{textwrap.indent(code, '    ')}"
    first = "@task\ndef load():\n    return open('x').read()\nloaded = load()"
    return f'{first}\n@task(trigger_rule="{rule}")\n{function}\nloaded >> {call}'


def picking(code, more="", kind=".branch"):
    return PICK.format(kind, textwrap.indent(code, "    ")) + more


# The DAG's arguments, its body, and the kinds that are found or the words that set one aside.
FILES = {
    "no_alert": ("", CLEANUP, ["hidden_failure"]),
    "callback": (CALLBACK, CLEANUP, "reports its failure by its `on_failure_callback`"),
    "says_all_is_well": (CALLBACK, CLEANUP.replace("cleanup", "notify"), [POSSIBLE]),
    "leak": (CALLBACK, VM, ["blocked_cleanup"]),
    "no_leak": (CALLBACK.replace("page", "lambda c: c['vm'].stop()"), VM, "stops or deletes"),
    "skips_itself": ("", SKIPS, [POSSIBLE]),
    "mail": ('default_args={"email": ["ops@shop.test"]}', CLEANUP, "by e-mail"),
    "mail_off": (
        'default_args={"email": "ops@shop.test", "email_on_failure": False}',
        CLEANUP,
        ["hidden_failure"],
    ),
    "tutorial_mail": ('default_args={"email": ["a@example.com"]}', CLEANUP, ["hidden_failure"]),
    "waits_for_red": (f"{CALLBACK}, on_failure_callback=page", CLEANUP, ["hidden_failure"]),
    "one_is_silent": (
        CALLBACK,
        f'bash("fetch", on_failure_callback=None) >> {CLEANUP}',
        ["hidden_failure"],
    ),
    "only_looks": ("", below_load("all_done", "print(states(context))"), [POSSIBLE]),
    "looks": (
        "",
        below_load("all_done", "if 'failed' in states(context):\n    raise OSError()"),
        "looks at the states",
    ),
    "best_effort": ("", LAST.format("", "end", RULE + "  # must not fail the run"), [POSSIBLE]),
    "takes": ("", below_load("all_done", "open(path)", "last(loaded)"), "the result of `load`"),
    "pulls": (
        "",
        below_load("all_done", "open(context['ti'].xcom_pull(task_ids='load'))"),
        "the result of `load`",
    ),
    "template": (
        "",
        'bash("load") >> bash("rm", "rm {{ ti.xcom_pull(\'load\') }}", trigger_rule="all_done")',
        "the result of `load`",
    ),
    "copes": (
        "",
        below_load("all_done", "print(path or 'none')", "last(loaded)"),
        "allows for a missing result",
    ),
    "a_report_copes": (
        "",
        below_load("all_done", "print(path or 0)", "last.override(task_id='summary')(loaded)"),
        ["hidden_failure"],
    ),
    "only_logs": ('default_args={"on_failure_callback": note}', CLEANUP, ["hidden_failure"]),
    "imports_late": (
        "",
        below_load("all_done", "from helpers import verdict\nverdict(context)"),
        "looks at the states",
    ),
    "manual": ("", 'bash("a", depends_on_past=True)', "whoever starts a run"),
    "stall": ("", 'bash("a", depends_on_past=True)', ["possible past_stall"]),
    "judges": (
        "",
        below_load("all_done", "if not path:\n    raise OSError()", "last(loaded)"),
        "can raise on the results",
    ),
    "may_raise": ("", below_load("one_failed", "if path:\n    raise OSError()"), "can raise"),
    "only_tells": ("", below_load("one_failed", "print('Sent')"), ["hidden_failure"]),
    "comment": ("", LAST.format("", "second", RULE + "  # auch nach Fehlern"), "on line 24"),
    "comment_above": ("", LAST.format("", "second", "\n    # Best effort" + RULE), "on line 24"),
    "docstring": ("", below_load("all_done", "'Runs even if the load fails.'"), "the comment on"),
    "other_comment": ("", LAST.format("  # step two", "second", RULE), ["hidden_failure"]),
    "dead_code": ("", LAST.format("", "second", "\n    # retries=3," + RULE), ["hidden_failure"]),
    "about_skips": ("", LAST.format("", "second", RULE + "  # after a skip"), ["hidden_failure"]),
    "on_a_cleanup": ("", LAST.format("", "cleanup", RULE + "  # always"), ["hidden_failure"]),
    "defied": (
        "",
        LAST.format("", "second", '\n    trigger_rule="none_failed",  # even if the first fails'),
        ["rule_defies_comment"],
    ),
    "not_defied": (
        "",
        LAST.format("", "second", '\n    trigger_rule="none_failed",  # not even if one fails'),
        [],
    ),
    "lost_rule": (
        "",
        "@task\ndef tidy():\n    print()\nlast = tidy()\nlast.trigger_rule = 'all_done'\n"
        "bash('load', 'exit 1') >> last",
        ["rule_is_ignored"],
    ),
    "no_branch": ("", picking("return FAST if ds else 'slow'", kind=""), ["not_a_branch"]),
    "no_parent": (
        "",
        'bash("load")\nbash("alert", trigger_rule="one_failed")',
        ["handler_without_parent"],
    ),
    "soft_timeout": (
        "",
        "@task.sensor(soft_fail=True, timeout=0.1, poke_interval=0.1)\ndef wait(ds=None):\n"
        '    return ds == "never"\nwait() >> [bash("a"), bash("alert", trigger_rule="one_failed")]',
        ["timeout_is_a_skip"],
    ),
    "one_item": (
        "",
        "from airflow.exceptions import AirflowSkipException\n@task\ndef fetch(n):\n"
        "    if n == 0:\n        raise AirflowSkipException()\n    return n\n"
        "@task\ndef save(n):\n    print(n)\nsave.expand(n=fetch.expand(n=[0, 1]))",
        ["one_item_skips_all"],
    ),
    "by_a_variable": (
        "",
        picking("name = FAST\nif ds:\n    name = 'slwo'\nreturn name"),
        ["bad_choice"],
    ),
    "beside_a_guess": ("", picking("if ds:\n    return 'slwo'\nreturn ds[:4]"), ["bad_choice"]),
    "a_default": (
        "",
        picking("return ds or 'x' if ds else 'x'").replace("pick()", "pick('fast')"),
        [],
    ),
    "ruled_out": ("", picking("return 'x' if ds else FAST").replace("pick()", "pick('')"), []),
    "grandchild": (
        "",
        picking("if ds:\n    return 'last'\nreturn ds[:4]", 'slow >> bash("last")'),
        ["pick_is_skipped"],
    ),
    "guessed_pick": ("", picking("return ds[:4]", BESIDE), [POSSIBLE]),
    "read_pick": ("", picking("return FAST if ds else 'slow'", BESIDE), ["hidden_failure"]),
    "one_path": ("", picking("return ds[:4]", JOIN), ["never_runs"]),
    "many_paths": ("", picking("return [n for n in ds.split()]", JOIN), "builds a list"),
    "only_feeds": (
        "",
        "@task.short_circuit\ndef gate(ds):\n    return ds\n"
        + below_load("all_success", "open(path)", "last(loaded) << gate()"),
        "off in that run anyway",
    ),
    "may_only_feed": (
        "",
        "@task.sensor(soft_fail=True, timeout=60)\ndef wait(ds):\n    return ds\n"
        + below_load("all_success", "open(path)", "last(loaded) << wait()"),
        [POSSIBLE],
    ),
    "written_list": (
        "",
        "@task\ndef get():\n    return open('x').read()\n@task\ndef use(text):\n    open(text)\n"
        "[use.expand(text=[get(), get()]), bash('prices')] >> bash('publish')",
        [],
    ),
}


def texts(names):
    return {
        name: HEAD.format(
            name=name,
            schedule='"@daily"' if name == "stall" else None,
            arguments=FILES[name][0],
            body=textwrap.indent(FILES[name][1], "    "),
        )
        for name in names
    }


@pytest.fixture(scope="module")
def search(reader, tmp_path_factory):
    paths = write(tmp_path_factory.mktemp("clues"), texts(FILES))
    (paths["mail"].parent / "helpers.py").write_text(HELPERS)
    dags_of = load_each(paths.values(), reader)
    return lambda name: traps(dags_of(paths[name])[name])


@pytest.mark.parametrize("name", FILES)
def test_it_is_found_or_set_aside(search, name):
    found, expected = search(name), FILES[name][2]
    if isinstance(expected, list):
        assert [finding.label for finding in found] == expected
    else:
        assert found == [] and expected in found.set_aside[0].reason
        assert found.title.endswith("set aside")


def test_a_finding_leads_with_a_failure_that_nobody_hears_of(search):
    assert search("one_is_silent")[0].task_ids == ["fetch", "load"]


def test_a_branch_whose_arguments_may_rule_a_result_out_is_not_taken_as_known(search):
    assert "a branch picks one child" in search("ruled_out").title


def test_a_slip_is_replayed_with_the_failure_that_shows_it(search):
    assert search("defied")[0].outcomes == {"first": "failed"}


@pytest.mark.parametrize("version", VERSIONS)
def test_real_airflow_does_what_a_slip_says(version, airflow_python, tmp_path):
    write(tmp_path, texts(["lost_rule", "no_branch", "no_parent", "soft_timeout", "one_item"]))
    runs = ask(airflow_python(version), "run", tmp_path)
    assert runs["lost_rule"]["states"]["tidy"] == "upstream_failed"
    assert set(runs["no_branch"]["states"].values()) == {"success"}
    assert runs["no_parent"]["states"] == {"load": "success", "alert": "success"}
    assert set(runs["soft_timeout"]["states"].values()) == {"skipped"}
    assert runs["one_item"]["state"] == "success"
    assert runs["one_item"]["states"]["save"] == "skipped"


@pytest.mark.parametrize(
    ("name", "words", "old", "new"),
    [
        ("no_branch", "`@task.branch`", "@task", "@task.branch"),
        ("lost_rule", "`@task(...)`", "@task", "@task(trigger_rule='all_done')"),
        ("lost_rule", "`.override(...)`", "= tidy()", "= tidy.override(trigger_rule='all_done')()"),
        ("no_parent", "Put it below", '"load")\n    ', '"load") >> '),
        ("soft_timeout", "Take `soft_fail` off", "soft_fail=True, ", ""),
        ("defied", "`all_done` would", '"none_failed"', '"all_done"'),
        ("stall", "`on_failure_callback`", "past=True", "past=True, on_failure_callback=page"),
    ],
)
def test_what_a_sentence_advises_mends_it(name, words, old, new):
    text = texts([name])[name]
    [finding] = traps(read_cell(text)[name])
    assert words in finding.sentence
    after = [f.kind for f in traps(read_cell(text.replace(old, new))[name])]
    assert set(after) <= ({"hidden_failure"} if "Search again" in str(finding) else set())
