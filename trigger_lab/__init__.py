"""Trigger Lab: see what Apache Airflow's trigger rules do, and read why.

After this import, a `%%dag` cell shows the lab of any real DAG file that you paste into it.
Or `load` a file, or describe a DAG with `DAG` and `Task`, then `simulate` it or open a `lab`.
"""

import sys
from typing import Any

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so nobody waits for unused libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def load_ipython_extension(shell: Any) -> None:
    """Add `%%dag`. Importing the package does this, and so does `%load_ext trigger_lab`."""
    from .magic import register

    register(shell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
