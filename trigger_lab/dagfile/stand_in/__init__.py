"""Just enough of Airflow to build a DAG file's graph. It runs only in the reader's subprocess."""
