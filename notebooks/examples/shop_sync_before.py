"""shop_sync.py as it was a month ago, for the diff of lesson 12."""

from airflow.decorators import dag, task


@dag(schedule=None)
def shop_sync_before():
    @task.branch
    def choose():
        return "load_all"

    @task
    def load_all(): ...

    @task
    def load_changes(): ...

    @task
    def fetch_prices(): ...

    @task(trigger_rule="none_failed_min_one_success")
    def publish(): ...

    @task
    def drop_staging(): ...

    published = publish()
    choose() >> [load_all(), load_changes()] >> published
    fetch_prices() >> published >> drop_staging()


shop_sync_before()
