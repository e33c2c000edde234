"""What runs in the subprocess that imports a DAG file, be it with real Airflow or the stand-in.

That may be the user's Airflow interpreter, so this needs only Python 3.9's standard library.
"""
