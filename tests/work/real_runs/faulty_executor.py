"""Runs in Airflow: a LocalExecutor whose workers die before they start a task called no_worker."""

from airflow.executors.local_executor import LocalExecutor


class FaultyExecutor(LocalExecutor):
    def execute_async(self, key, *arguments, **named):  # Airflow 2
        if key.task_id != "no_worker":
            super().execute_async(key, *arguments, **named)

    def sync(self):
        super().sync()
        for key in [key for key in self.running if getattr(key, "task_id", "") == "no_worker"]:
            self.fail(key)

    def queue_workload(self, workload, session):  # Airflow 3
        if workload.ti.task_id == "no_worker":
            self._register_task(workload.ti)
            self.fail(self.get_workload_key(workload))
        else:
            super().queue_workload(workload, session)
