"""What is safe in one review must be safe in many at once."""

import time
from concurrent.futures import ThreadPoolExecutor

from forgehand.symbols.python.source import parse


class Litter:
    """Garbage whose collection lets another thread run."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.001)


def test_python_is_parsed_in_many_threads_at_once():
    def statements(depth):
        if depth:
            return statements(depth - 1)
        Litter()
        return len(parse("a = [b(c) for c in d]\n" * 500).body)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(statements, range(40))) == {500}
