"""A secret scanner that finds nothing, for tests that are not about the scan.

Every patch is scanned, and on a fresh runner the real scanner takes seconds to compile its rules.
"""

import os
from pathlib import Path


def idle_scanner():
    return {"PATH": f"{Path(__file__).with_name('idle_scanner')}{os.pathsep}{os.environ['PATH']}"}
