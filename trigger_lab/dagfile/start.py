"""The subprocess that reads DAG files: python start.py [stand-in]"""

import os
import sys
from types import ModuleType

if __name__ == "__main__":
    # Trigger Lab need not be installed in this interpreter, and its modules must hide no others.
    package = sys.modules["trigger_lab"] = ModuleType("trigger_lab")
    package.__path__ = [os.path.dirname(sys.path.pop(0))]

    from trigger_lab.dagfile.reader.serve import RealAirflow, serve

    if sys.argv[1:] == ["stand-in"]:
        from trigger_lab.dagfile.stand_in.importer import StandIn

        serve(StandIn)
    else:
        serve(RealAirflow)
