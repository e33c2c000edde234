"""Plain task bodies give outcomes, in both readers, and no body ever runs."""

import pytest

from tests.dagfile.real import write
from trigger_lab import Outcome, PerItem, PerTry, Wait, lab, load, simulate, traps
from trigger_lab.dag.outcomes import to_script

FILE = '''
import logging, random, time
from pathlib import Path
from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowFailException, AirflowSkipException as Skip
from airflow.models import BaseOperator
from airflow.operators.bash import BashOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
from airflow.sensors.base import PokeReturnValue

log = logging.getLogger(__name__)
class NoData(Skip): ...
def helper():
    if random.random() < 0.5:
        raise Skip
def wrapped(function):
    return lambda: function() if random.random() < 0.5 else None
class Fails(BaseOperator):
    def execute(self, context):
        self.log.error("no")
        raise ValueError

with DAG("bodies", schedule=None):
    @task
    def fails():
        """It only fails."""
        print("a"); log.info("b"); logging.getLogger().warning("c")
        raise ValueError("no")
    @task
    def tells_then_fails():
        Path(__file__).with_name("ran").touch()
        raise RuntimeError
    @task
    def for_good(): raise AirflowFailException("no")
    @task
    def skips(): raise NoData()
    @task
    def imports_its_skip():
        from airflow.exceptions import AirflowSkipException as Other
        raise Other
    @task
    def may_skip(): helper()
    @task.run_if(lambda context: True)
    @task
    def guarded(): pass
    @task
    def may_fail():
        if random.random() < 0.5:
            raise ValueError
    @task
    def catches():
        try:
            raise ValueError
        except ValueError:
            pass
    @task
    def returns_first():
        if random.random() < 0.5:
            return
        raise ValueError
    @task
    def skips_or_fails():
        helper()
        raise ValueError
    @task
    def fails_or_skips():
        if random.random() < 0.5:
            raise ValueError
        raise Skip
    @task
    def exits_first():
        if random.random() < 0.5:
            exit(0)
        raise ValueError
    @task
    def unseen_class():
        from company import NoDataException
        raise NoDataException
    @task
    def asserts(): assert False, "no"
    for made in (skips_or_fails, fails_or_skips, exits_first, unseen_class, asserts):
        made()
    @task
    @wrapped
    def hidden(): raise ValueError
    @task
    def stub(): ...
    @task(retries=1)
    def second_try(ti):
        if ti.try_number == 1:
            raise ValueError
    @task
    def not_the_context(ti):
        if ti.try_number == 1:
            raise ValueError
    @task
    def slow(): time.sleep(90)
    @task.short_circuit
    def stops(): return []
    @task.short_circuit
    def forgets_to_return(): print("checked")
    @task.sensor
    def never(): return PokeReturnValue(is_done=False)
    @task.bash
    def bash_function(): return "exit 3"
    @task
    def two(): return ["a", "b"]
    @task
    def none(): return []
    @task
    def computed(): return list(Path().iterdir())
    @task
    def each(item, timeout=0): print(item)
    for made in (fails, tells_then_fails, for_good, skips, imports_its_skip, may_skip, guarded,
                 may_fail, catches, returns_first, stub, second_try, slow, stops,
                 forgets_to_return, never, bash_function):
        made()
    hidden.override(task_id="hidden")(); not_the_context(ti=1)
    each.override(task_id="of_two").expand(item=two(), timeout=[1, 2, 3])
    each.override(task_id="of_none").expand(item=none())
    each.override(task_id="of_computed").expand(item=computed())
    Fails(task_id="subclass")
    def hook(context): raise Skip
    PythonOperator(task_id="hooked", python_callable=lambda: 1, pre_execute=hook)
    yes, no = lambda: True, lambda: False
    ShortCircuitOperator(task_id="yes", python_callable=yes)
    ShortCircuitOperator(task_id="no", python_callable=no)
    BranchPythonOperator(task_id="picks", python_callable=lambda: "exit_0") >> [
        BashOperator(task_id="exit_1", bash_command="exit 1"),
        BashOperator(task_id="exit_0", bash_command=" exit 0;"),
    ]
    BashOperator(task_id="exit_99", bash_command="exit 99")
    BashOperator(task_id="own_code", bash_command="exit 7", skip_on_exit_code=[7])
    BashOperator(task_id="other_code", bash_command="exit 99", skip_on_exit_code=7)
    BashOperator(task_id="no_code", bash_command="exit 99", skip_on_exit_code=None)
    BashOperator(task_id="echoes", bash_command='echo "bad data"; exit 1')
    BashOperator(task_id="posts", bash_command="date -u\\nexit 1")
    BashOperator(task_id="leaves_first", bash_command="true && exit 0; exit 1")
    BashOperator(task_id="only_if", bash_command="true ||\\n exit 1")
    BashOperator(task_id="commented", bash_command="true # or; exit 1")
    BashOperator(task_id="script", bash_command="test -f x || exit 99")

for name, last in [("alert", "print('posted')"), ("watcher", "exit 1")]:
    with DAG(name, schedule=None):
        extract, store = (BashOperator(task_id=n, bash_command="run") for n in ("extract", "load"))
        last = BashOperator(task_id="alert", bash_command=last, trigger_rule="one_failed")
        extract >> store
        [extract, store] >> last
'''
READ = {
    **dict.fromkeys(("fails", "tells_then_fails", "bash_function", "subclass"), "failed"),
    **dict.fromkeys(("asserts", "exit_1", "other_code", "no_code", "echoes", "posts"), "failed"),
    **dict.fromkeys(("skips", "imports_its_skip", "exit_99", "own_code"), "skipped"),
    **dict.fromkeys(("stops", "forgets_to_return", "no"), False),
    **dict.fromkeys(("yes", "exit_0", "slow", "two", "none", "of_two", "of_none"), "success"),
    "for_good": Outcome("failed", retry=False),
    "hooked": Outcome("skipped", raised_in="pre_execute"),
    "second_try": PerTry("failed", "success"),
    "never": Wait(),
    "picks": ["exit_0"],
}


@pytest.fixture(scope="module")
def dags(reader, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bodies")
    found = load(write(folder, {"bodies": FILE})["bodies"], reader, 600)
    assert [path.name for path in folder.iterdir()] == ["bodies.py"]
    return found


def test_plain_bodies_are_read_and_all_others_assumed(dags):
    tasks = dags["bodies"].tasks
    assert {t.task_id: t.outcome for t in tasks if not t.assumed} == {
        name: to_script(outcome) for name, outcome in READ.items()
    }
    assert {t.outcome for t in tasks if t.assumed} == {Outcome()}
    assert {t.task_id for t in tasks if t.may_skip} == {
        *("may_skip", "guarded", "script", "skips_or_fails", "fails_or_skips")
    }
    assert dags["bodies"].get_task("slow").duration == 90


def test_a_returned_literal_sets_the_number_of_instances(dags):
    get = dags["bodies"].get_task
    assert [get(f"of_{name}").map_length for name in ("two", "none", "computed")] == [6, 0, 3]
    assert get("of_two").not_modelled == ""  # its `timeout` is the function's
    states = simulate(dags["bodies"], {"of_computed": PerItem("failed")}).states
    assert (states["of_none"], states["of_computed[0]"]) == ("skipped", "failed")


def test_the_lab_says_which_is_which(dags):
    screen = lab(dags["watcher"]).page.why
    assert "Read from the code, in case a task gets to run: <code>alert</code> fails." in screen
    assumed = "each of <code>extract</code> and <code>load</code> succeeds."
    assert f"Assumed, in case a task gets to run: {assumed}" in screen
    assert "<code>load</code> succeeds" not in lab(dags["watcher"], {"load": "failed"}).page.why


def test_only_code_that_fails_makes_a_watcher(dags):
    assert traps(dags["watcher"]) == []
    [found] = traps(dags["alert"])
    assert (found.kind, found.task_ids) == ("hidden_failure", ["extract", "load"])
    assert found.unless and "only the task alert is alerted" in str(found)


def test_a_skip_behind_a_switch_that_is_off_is_no_skip(reader, tmp_path):
    (tmp_path / "d.py").write_text("""
from airflow import DAG
from airflow.exceptions import AirflowSkipException
from airflow.models import BaseOperator
class Job(BaseOperator):
    def __init__(self, skip=False, **more):
        super().__init__(**more)
        self.skip = skip
    def execute(self, context):
        if self.skip:
            raise AirflowSkipException()
with DAG("d", schedule=None):
    Job(task_id="off"), Job(task_id="templated", skip="{{ params.skip }}")
""")
    assert [task.may_skip for task in load(tmp_path / "d.py", reader, 600)["d"].tasks] == [
        False,
        True,
    ]


HELPERS = """
from airflow.exceptions import AirflowSkipException
open(__file__ + ".ran", "w")
class NoData(AirflowSkipException): ...
def check(rows, limit=open(__file__ + ".ran", "w")):
    if not rows:
        _skip()
def _skip(): raise NoData
def count(rows): return len(rows)
def give_up(): raise RuntimeError
@catch_everything
def caught(): raise RuntimeError
class Checker:
    def check(self, rows): self._inner(rows)
    def _inner(self, rows): check(rows)
    def count(self, rows): return len(rows)
"""
BODIES = {
    "sys.exit(1)": "failed",
    "import sys as s; print('paged'); exit('no')": "failed",
    "raise SystemExit(2)": "failed",
    "send(); sys.exit(f'no {1}')": "failed",
    "page()": "failed",
    "return page()": "failed",
    "Pager().page()": "failed",
    "pager = Pager(); pager.page()": "failed",
    "from checking.checks import give_up; give_up()": "failed",
    "skip()": "skipped",
    "from checking.checks import check; check(send())": "may skip",
    "from checking import checks; checks.check(send())": "may skip",
    "import checking.checks; checking.checks.Checker().check(send())": "may skip",
    "Pager().ask()": "may skip",
    "from checking.checks import count; count(send())": "assumed",
    "from checking.checks import Checker; Checker().count(send())": "assumed",
    "from checking.checks import caught; caught()": "assumed",
    "sys.exit(0)": "assumed",
    "again()": "assumed",
    "later()": "assumed",
    "send() and page()": "assumed",
}
CALLED = """import sys
from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowSkipException
def send(): return sys.argv
def page(): send(); raise RuntimeError
def skip(): raise AirflowSkipException
def again(): again()
async def later(): raise RuntimeError
class Pager:
    def page(self): self.fail()
    def fail(self): page()
    def ask(self):
        if send():
            skip()
with DAG("d", schedule=None):
"""


def test_exits_helpers_and_methods_are_followed_and_never_run(reader, tmp_path):
    tasks = (f"    @task\n    def t{n}(): {body}\n    t{n}()\n" for n, body in enumerate(BODIES))
    (tmp_path / "checking").mkdir()
    (tmp_path / "checking/checks.py").write_text(HELPERS)
    dag = load(write(tmp_path, {"d": CALLED + "".join(tasks)})["d"], reader, 600)["d"]

    def reading(task):
        return "may skip" if task.may_skip else "assumed" if task.assumed else task.outcome.ending

    assert dict(zip(BODIES, map(reading, dag.tasks), strict=True)) == BODIES
    assert list(tmp_path.rglob("*.ran")) == []


def test_the_first_try_that_returns_a_list_sets_the_number_of_instances(tmp_path):
    source = """
from airflow.sdk import DAG, task
with DAG("tries"):
    @task(retries=3)
    def files(ti):
        if ti.try_number == 3:
            return [1, 2, 3, 4]
        if ti.try_number == 2:
            return [1]
        raise ValueError
    @task
    def each(item): ...
    each.expand(item=files())
"""
    dag = load(write(tmp_path, {"tries": source})["tries"])["tries"]
    assert simulate(dag).states == {"files": "success", "each[0]": "success"}
