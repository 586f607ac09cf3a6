import pytest

from forgehand.review.checks import python_calls
from tests.support.changes import findings_of

CLASS = """\
class Store:
    def __init__(self, path): ...
    def load(self, key): ...
    @staticmethod
    def check(name): ...
    @classmethod
    def create(cls, kind): ...
"""


def findings(definition, edit, caller):
    before = {"app/__init__.py": "from .lib import *\n", "app/lib.py": definition, "main.py": caller}
    return findings_of(python_calls, before, {"app/lib.py": edit})


def after_resigning(old, new, call):
    return findings(
        f"def fetch({old}): ...\n", (f"({old})", f"({new})"), f"from app.lib import fetch\n{call}\n"
    )


@pytest.mark.parametrize(
    ("old", "new", "call", "reason"),
    [
        ("a", "a, b", "fetch(1)", "lacks `b`"),
        ("a, b=1", "a, b", "fetch(1)", "lacks `b`"),
        ("a, b", "a", "fetch(1, 2, *rest)", "passes 2 by position, and at most 1 fit"),
        ("a, b", "a, *, b", "fetch(1, 2)", "passes 2 by position"),
        ("a", "b", "fetch(a=1)", "passes `a`"),
        ("a", "a, /", "fetch(a=1)", "passes `a`"),
        ("a, b", "b, a", "fetch(1, b=2)", "gives `b` twice"),
        ("*args", "*args, b", "fetch(*rest)", "lacks `b`"),
    ],
)
def test_says_why_a_call_no_longer_fits(old, new, call, reason):
    [finding] = after_resigning(old, new, call)
    assert (finding.path, finding.line, finding.source) == ("app/lib.py", 1, "check:python_call")
    assert f"`main.py:2` {reason}" in finding.body


@pytest.mark.parametrize(
    ("old", "new", "call"),
    [
        ("a", "a, b=1", "fetch(1)"),
        ("a", "a, b", "fetch(*rest)"),
        ("a", "a, b", "fetch(1, **options)"),
        ("a, b", "a, **more", "fetch(1, b=2)"),
        ("a", "a, b", "fetch()"),
        ("a", "a, b", "with raises(TypeError):\n    fetch(1)"),
        ("a", "a, b", "try:\n    fetch(1)\nexcept TypeError: ..."),
        ("a", "a, b", "def f(fetch):\n    fetch(1)"),
        ("a", "a, b", "fetch = partial(fetch, b=1)\nfetch(1)"),
        ("a", "a, b", "client.fetch(1)"),
    ],
)
def test_a_call_that_may_fit_or_never_did_raises_no_alarm(old, new, call):
    assert not after_resigning(old, new, call)


@pytest.mark.parametrize(
    "caller",
    [
        "from app.lib import fetch as get\nget(1)",
        "import app.lib\napp.lib.fetch(1)",
        "import app.lib as lib\nlib.fetch(1)",
        "from app import lib\nlib.fetch(1)",
        "from app import fetch\nfetch(1)",
        "def f():\n    from app.lib import fetch\n    return [fetch(1)]",
    ],
)
def test_follows_imports(caller):
    assert findings("def fetch(a): ...\n", ("a)", "a, b)"), caller)


@pytest.mark.parametrize(
    ("parameter", "call"),
    [
        ("path", "Store(1)"),
        ("path", "class Mine(Store):\n    def __init__(self):\n        super().__init__(1)"),
        ("key", "Store(1).load(1)"),
        ("key", "store = Store(1)\nstore.load(1)"),
        ("key", "def f(store: Store):\n    store.load(1)"),
        ("key", "class Mine(Store):\n    def f(self):\n        self.load(1)"),
        ("key", "Store.load(store, 1)"),
        ("name", "Store(1).check(1)"),
        ("kind", "Store.create(1)"),
    ],
)
def test_follows_classes_and_counts_the_receiver(parameter, call):
    caller = f"from app.lib import Store\n{call}\n"
    assert findings(CLASS, (f"{parameter})", f"{parameter}, more)"), caller)
    assert not findings(CLASS, (f"{parameter})", "renamed)"), caller)


@pytest.mark.parametrize(
    "caller",
    [
        "class Mine(Store):\n    def load(self, key): ...\nMine(1).load(1)",
        "class Mine(Unknown, Store): ...\nMine(1).load(1)",
        "class A(B): ...\nclass B(A): ...\nA().load(1)",
        "store = Store(1)\nstore = other\nstore.load(1)",
    ],
)
def test_a_receiver_in_doubt_raises_no_alarm(caller):
    assert not findings(CLASS, ("key)", "key, more)"), f"from app.lib import Store\n{caller}\n")


@pytest.mark.parametrize(("decorator", "count"), [("inject", 0), ("functools.lru_cache(8)", 1)])
def test_only_decorators_known_to_keep_the_signature_are_seen_through(decorator, count):
    definition = f"@{decorator}\ndef fetch(a): ...\n"
    assert len(findings(definition, ("(a)", "(a, b)"), "from app.lib import fetch\nfetch(1)\n")) == count
