"""Start here."""

from ...dag.dag import DAG
from ...dag.tasks import Task
from ...engine.scenario import Scenario
from ..exercises import Predict

with DAG("nightly") as dag:
    cleanup = Task("cleanup", trigger_rule="all_done")
    Task("extract") >> Task("load") >> Task("report") >> cleanup

OPENING = Scenario(dag, {"load": "failed"})

EXERCISES = [
    Predict(
        name="00.the_night",
        question="`load` fails. What state does Airflow give the run as a whole?",
        misconception="A run fails if any of its tasks fails.",
        case=OPENING,
        ask=["run"],
        hints=[
            "Airflow does not look at every task to decide the run's state.",
            "It looks only at tasks that have no children. Which are those, and how do they end?",
        ],
        reason="Only tasks with no children decide. Here that is `cleanup`, and it succeeds.",
        mistakes=[
            (
                {"run": "failed"},
                "Most people say so. But Airflow asks only the tasks with no children, "
                "and `cleanup` succeeded. So no failure callback of the DAG fires.",
            ),
            ({"run": "running"}, "Nothing hangs: a task that cannot run gets a final state too."),
        ],
    ),
]
