"""Your own DAG."""

from ...dag.dag import DAG
from ...dag.tasks import Branch, Task
from ...engine.scenario import Scenario
from ..exercises import Reach

with DAG("shop_sync") as shop_sync:
    publish = Task("publish")
    Branch("choose") >> [Task("load_all"), Task("load_changes")] >> publish
    Task("fetch_prices") >> publish >> Task("drop_staging", trigger_rule="all_done")

with DAG("mirrors") as mirrors:
    read = Task("read_prices", trigger_rule="one_success")
    [Task("mirror_eu"), Task("mirror_us")] >> read >> Task("delete_folder", trigger_rule="all_done")

OPENING = Scenario(shop_sync)
EXERCISES = [
    Reach(
        name="12.be_the_finder",
        question="Both mirrors download into one folder. `traps` reports an `early_cleanup` here. "
        "Find its case yourself: 25 s in, the folder is being deleted during a download.",
        misconception="An `all_done` task waits for everything above it.",
        case=Scenario(mirrors, {"mirror_eu": "failed"}),
        at=25,
        explain="delete_folder",
        controls={"mirror_eu": ["failed", "success"], "mirror_us.duration": [10, 60]},
        goal={"mirror_us": "running", "delete_folder": "running"},
        solution={"mirror_eu": "success", "mirror_us.duration": 60},
        hints=[
            "`delete_folder` waits for one task only. Which one?",
            "What lets `read_prices` start while a mirror still runs?",
        ],
        reason="`one_success` does not wait for the slow mirror, and `all_done` waits only for its "
        "own parent. An edge from each mirror to `delete_folder` mends it.",
        mistakes=[
            ({"mirror_us.duration": 60}, "With no success yet, `read_prices` has to wait."),
            ({"mirror_eu": "success"}, "Both downloads were over before the clean-up began."),
        ],
    ),
]
