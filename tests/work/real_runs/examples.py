"""Write the lesson's saved runs, from the saved replies of Airflow 3.4.

python -m tests.work.real_runs.examples
"""

import os

from tests.work.real_runs.mock import TOKEN, serving
from trigger_lab import replay
from trigger_lab.shipped import NOTEBOOKS

if __name__ == "__main__":
    os.environ["AIRFLOW_TOKEN"] = TOKEN
    with serving("3.4") as server:
        for dag_id in ("sales_report", "stock_levels", "invoices"):
            replay(f"{server.root}/dags/{dag_id}").save(NOTEBOOKS / f"examples/{dag_id}.json")
