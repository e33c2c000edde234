"""Record what Airflow's own TriggerRuleDep decides, for every rule and mix of parent states.

Run it once with the Python of each Airflow installation; each run replaces that version's rows:

    <venv>/bin/python tests/conformance/make_rule_tables.py [output folder]

Nothing is mocked. The script makes a throw-away AIRFLOW_HOME with a SQLite database, creates
real DAG runs, writes the parents' states into the database and then asks twice:

1. TriggerRuleDep alone, with flag_upstream_failed=True;
2. the scheduler's own pass over the run (DagRun.update_state in 2.x and 3.x,
   SchedulerJob.process_file in 1.10).

It stops if the two answers differ, or if two kinds of unfinished parent give different answers.

Files written:
    rule_tables.csv          0-4 ordinary parents
    rule_tables_setup.csv    a teardown with 1-2 setup and 0-2 work parents

docs/recordings.md lists the packages that Airflow 1.10.5 needs.
"""

import collections
import collections.abc
import csv
import itertools
import logging
import os
import sys
import tempfile
import warnings
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

VERSION = version("apache-airflow")
MAJOR = int(VERSION.split(".")[0])
DONE = ["success", "failed", "upstream_failed", "skipped"]
KINDS = DONE + ["unfinished"]
WHEN = datetime(2020, 1, 1, tzinfo=UTC)

DAG_FILE = """
from datetime import datetime
import airflow
MAJOR = int(airflow.__version__.split(".")[0])
if MAJOR >= 3:
    from airflow.sdk import DAG, BaseOperator, TriggerRule
else:
    from airflow.models import DAG, BaseOperator
    from airflow.utils.trigger_rule import TriggerRule

RULES = [r.value for r in TriggerRule] if MAJOR > 1 else TriggerRule.all_triggers()

class Op(BaseOperator):
    def execute(self, context):
        pass

def new(name):
    schedule = {"schedule" if MAJOR > 1 else "schedule_interval": None}
    globals()[name] = DAG(name, start_date=datetime(2019, 1, 1), **schedule)
    return globals()[name]

for n in range(5):
    dag = new("plain_%d" % n)
    parents = [Op(task_id="p%d" % i, dag=dag) for i in range(n)]
    for rule in RULES:
        Op(task_id=rule, trigger_rule=rule, dag=dag).set_upstream(parents)

for setups in (1, 2) if MAJOR > 1 else ():
    for works in (0, 1, 2):
        dag = new("setup_%d_%d" % (setups, works))
        parents = [Op(task_id="p%d" % i, dag=dag) for i in range(setups + works)]
        for parent in parents[:setups]:
            parent.as_setup()
        Op(task_id="all_done_setup_success", dag=dag).as_teardown().set_upstream(parents)
"""


def start_airflow(home):
    """Create the database and return the DAGs in the form the scheduler sees them."""
    dag_file = Path(home, "dags", "tables.py")
    dag_file.parent.mkdir()
    dag_file.write_text(DAG_FILE)
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]  # never touch a database the caller has configured
    os.environ.update(
        AIRFLOW_HOME=home,
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
        AIRFLOW__LOGGING__LOGGING_LEVEL="CRITICAL",
    )
    if MAJOR == 1:  # Python 3.10 dropped these aliases
        for name in collections.abc.__all__:
            setattr(collections, name, getattr(collections.abc, name))
    from airflow import settings
    from sqlalchemy import event

    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    event.listen(settings.engine, "connect", lambda con, _: con.execute("pragma synchronous=off"))
    if MAJOR == 1:
        import airflow.jobs  # noqa: F401  (registers its tables)
        from airflow.models.base import Base

        Base.metadata.create_all(settings.engine)
    else:
        from airflow.utils.db import initdb

        initdb()
    if MAJOR < 3:
        from airflow.models import DagBag

        bag = DagBag(str(dag_file), include_examples=False)
        assert not bag.import_errors, bag.import_errors
        for dag in bag.dags.values():
            dag.sync_to_db()
        return bag.dags, bag

    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.models.serialized_dag import SerializedDagModel

    try:
        from airflow.dag_processing.dagbag import DagBag, sync_bag_to_db
    except ImportError:  # 3.1
        from airflow.models.dagbag import DagBag, sync_bag_to_db
    DagBundlesManager().sync_bundles_to_db()
    bag = DagBag(dag_file.parent, bundle_path=dag_file.parent)
    assert not bag.import_errors, bag.import_errors
    sync_bag_to_db(bag, "dags-folder", None)
    return {dag_id: SerializedDagModel.get_dag(dag_id) for dag_id in bag.dags}, bag


class Bench:
    """One DAG run whose parents (p0, p1, ...) can be put into any states."""

    def __init__(self, dag, bag):
        from airflow import settings

        self.dag, self.bag, self.session = dag, bag, settings.Session.session_factory()
        self.children = sorted(t for t in dag.task_ids if not t[1:].isdigit())
        if MAJOR < 3:
            extra = {"execution_date": WHEN}
        else:
            from airflow.utils.types import DagRunTriggeredByType, DagRunType

            extra = {
                "logical_date": WHEN,
                "data_interval": (WHEN, WHEN),
                "run_after": WHEN,
                "run_type": DagRunType.MANUAL,
                "triggered_by": DagRunTriggeredByType.TEST,
            }
        self.run = dag.create_dagrun(run_id="r", state="running", session=self.session, **extra)
        self.run.dag = dag

    def instances(self):
        self.session.commit()
        self.session.expire_all()
        found = {ti.task_id: ti for ti in self.run.get_task_instances(session=self.session)}
        for task_id, ti in found.items():
            ti.task = self.dag.get_task(task_id)
        return found

    def reset(self, states):
        wanted = {f"p{i}": state for i, state in enumerate(states)}
        for task_id, ti in self.instances().items():
            ti.state, ti.start_date, ti.end_date = wanted.get(task_id), WHEN, WHEN
        self.run.state = "running"
        return self.instances()

    def ask_dep(self, states):
        """Return {rule: (dep passed, state it wrote)}."""
        from airflow.ti_deps.dep_context import DepContext
        from airflow.ti_deps.deps.trigger_rule_dep import TriggerRuleDep

        tis, context = self.reset(states), DepContext(flag_upstream_failed=True)
        answers = {}
        for rule in self.children:
            found = TriggerRuleDep().get_dep_statuses(
                tis[rule], session=self.session, dep_context=context
            )
            passed = all(status.passed for status in found)
            answers[rule] = (passed, tis[rule].state and str(tis[rule].state))
        return answers

    def ask_scheduler(self, states):
        """Return {rule: verdict} after one scheduler pass."""
        self.reset(states)
        if MAJOR == 1:
            from airflow.jobs import SchedulerJob

            self.session.commit()
            SchedulerJob(dag_ids=[self.dag.dag_id]).process_file(self.dag.full_filepath)
        else:
            ready, _ = self.run.update_state(session=self.session, execute_callbacks=False)
            self.run.schedule_tis(ready, session=self.session)
        tis, names = self.instances(), {"None": "wait", "scheduled": "run"}
        return {
            rule: names.get(str(tis[rule].state), str(tis[rule].state)) for rule in self.children
        }

    def verdicts(self, mix, unfinished_kinds):
        def spelled(kind):
            return [kind if state == "unfinished" else state for state in mix]

        answers = self.ask_dep(spelled("running"))
        for kind in unfinished_kinds if "unfinished" in mix else ():
            assert self.ask_dep(spelled(kind)) == answers, (mix, kind)
        verdicts = {
            r: state or ("run" if passed else "wait") for r, (passed, state) in answers.items()
        }
        assert self.ask_scheduler(spelled("running")) == verdicts, (mix, verdicts)
        for rule, (passed, state) in answers.items():
            if passed and state:
                print("dep passed, state set, state won:", rule, mix, state)
            if verdicts[rule] == "wait" and "unfinished" not in mix:
                print("deadlock:", rule, mix)
        return verdicts


def mixes(size):
    return itertools.combinations_with_replacement(KINDS, size)


def counts(mix):
    return [mix.count(kind) for kind in KINDS]


def save(path, columns, rows):
    if not rows:
        return
    print(VERSION, path.name, len(rows), "rows")
    if path.exists():
        with path.open(newline="") as old:
            rows += [row for row in list(csv.reader(old))[1:] if row[0] != VERSION]
    rows.sort(
        key=lambda r: (
            [-int(x) for x in r[0].split(".")],
            r[1],
            sum(map(int, r[2:-1])),
            [-int(x) for x in r[2:-1]],
        )
    )
    with path.open("w", newline="") as new:
        csv.writer(new, lineterminator="\n").writerows(
            [["version", "rule", *columns, "verdict"], *rows]
        )


def main(out, home):
    dags, bag = start_airflow(home)
    from airflow.utils.state import State

    unfinished = sorted(State.unfinished() if MAJOR == 1 else State.unfinished, key=str)
    if MAJOR == 1:
        unfinished.append("removed")  # 1.10 does not count it as done
    print("unfinished kinds compared:", ", ".join(map(str, unfinished)))
    plain, setup = [], []
    for size in range(5):
        bench = Bench(dags[f"plain_{size}"], bag)
        for mix in mixes(size):
            plain += [
                [VERSION, r, *counts(mix), v] for r, v in bench.verdicts(mix, unfinished).items()
            ]
        bench.session.commit()
    for setups, works in itertools.product((1, 2) if MAJOR > 1 else (), (0, 1, 2)):
        bench = Bench(dags[f"setup_{setups}_{works}"], bag)
        for a, b in itertools.product(mixes(setups), mixes(works)):
            setup += [
                [VERSION, r, *counts(a), *counts(b), v]
                for r, v in bench.verdicts(a + b, []).items()
            ]
        bench.session.commit()
    save(out / "rule_tables.csv", KINDS, plain)
    save(out / "rule_tables_setup.csv", [p + k for p in ("setup_", "work_") for k in KINDS], setup)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(
            Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "recordings", folder
        )
