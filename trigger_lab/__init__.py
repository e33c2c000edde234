"""Trigger Lab: see what Apache Airflow's trigger rules do, and read why.

Describe a DAG with `DAG` and `Task`, then `simulate` it, or open it in a `lab`.
"""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so nobody waits for unused libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
