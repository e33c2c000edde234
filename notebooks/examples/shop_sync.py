"""A DAG with traps in it, for lesson 12. Airflow 2.11 and 3 can both read it."""

from airflow.decorators import dag, task


@dag(schedule=None)
def shop_sync():
    @task.branch
    def choose():
        return "load_all"

    @task
    def load_all(): ...

    @task
    def load_changes(): ...

    @task
    def fetch_prices(): ...

    @task
    def publish(): ...

    @task(trigger_rule="all_done")
    def drop_staging(): ...

    published = publish()
    choose() >> [load_all(), load_changes()] >> published
    fetch_prices() >> published >> drop_staging()


shop_sync()
