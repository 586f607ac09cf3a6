"""A script for the evaluation's interpreter. Arguments: FOLDER SOCKET.

It lends that interpreter the running forgehand, without the packages installed beside it.
"""

import importlib
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

if __name__ == "__main__":
    spec = PathFinder.find_spec("forgehand", [str(Path(__file__).parents[3])])
    assert spec
    sys.modules["forgehand"] = module_from_spec(spec)
    importlib.import_module("forgehand.lab.worker.parent").main(Path(sys.argv[1]), int(sys.argv[2]))
