import subprocess
import sys
from datetime import UTC, datetime

import pytest
from sqlalchemy import delete

from forgehand.lab.records import Check, Evidence, Problem, Provenance, Report, Trial
from forgehand.result import Excerpt, Failure, FileCoverage, Finding, Lab, Result
from forgehand.runs.store import Store, columns_of
from forgehand.runs.tables import results, runs
from forgehand.tui.app import Workspace
from forgehand.tui.listing import PAGE
from forgehand.tui.searching import Rows

HOSTILE = "[bold]x[/nope] [@click=app.quit]y \x1b[2J\x1b]0;title\x07z"


def run(number, **fields):
    plain = {"id": f"{number:07}", "mode": "review", "status": "complete", "target": f"change {number}"}
    return Result(started_at=datetime(2026, 3, 1, tzinfo=UTC), **(plain | fields))


def finding(**fields):
    plain = {
        "path": "stats.py",
        "line": 3,
        "end_line": 3,
        "severity": "major",
        "category": "correctness",
        "confidence": 0.9,
        "title": "Division by zero",
        "body": "An empty list raises.",
        "source": "model",
        "excerpt": Excerpt(first_line=2, text="total = sum(values)\nreturn total / len(values)"),
    }
    return Finding(**(plain | fields))


def review():
    return run(
        1,
        verdict="request_changes",
        summary="Adds a mean.",
        findings=(finding(), finding(severity="nit", title="Vague name", body="Say what it holds.")),
        coverage=(
            FileCoverage(path="stats.py", status="reviewed"),
            FileCoverage(path="big.py", status="unreviewed", reason="cost_limit"),
        ),
    )


def failed():
    failure = Failure(category="timeout", message="The time ran out.", next_step="Raise the limit.")
    return run(2, status="failed", failure=failure, target="100% done")


def evaluation():
    check = Check(
        name="refunds once",
        passed=False,
        required=True,
        expected="one refund",
        observed="two refunds",
        explanation="It retried after a timeout.",
        evidence=(Evidence(source="call 3", excerpt="refund(order=7)"),),
    )
    problem = Problem(phase="verifier", category="unexpected_error", message="The verifier raised KeyError.")
    trials = (
        Trial(scenario="shop/retry", number=1, seed=1, outcome="fail", checks=(check,)),
        Trial(scenario="shop/retry", number=2, seed=2, outcome="inconclusive", problem=problem),
    )
    provenance = Provenance.model_construct(
        **dict.fromkeys(("folder", "digest", "python", "forgehand", "commit"), "x"),
        locked=True,
        packages=(),
        seed=0,
        replies="live",
        arguments=(),
    )
    report = Report(
        outcome="fail",
        headline="1 failed",
        provenance=provenance,
        evaluations=(),
        scenarios=(),
        trials=trials,
    )
    return run(3, mode="lab", lab=Lab(**report.model_dump(mode="json")))


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


async def seen(pilot, *keys):
    """What the screen shows after these keys."""
    await pilot.press(*keys)
    await pilot.pause()
    while any(not worker.is_finished for worker in pilot.app.workers):
        await pilot.pause(0.01)
    await pilot.pause()
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def test_an_empty_store_says_how_to_start(store):
    async with Workspace(store).run_test() as pilot:
        assert "forgehand review" in await seen(pilot, "enter", "down", "up")


async def test_runs_are_filtered_and_searched(store):
    for result in (review(), failed(), evaluation()):
        store.save(result)
    async with Workspace(store).run_test() as pilot:
        screen = await seen(pilot)
        assert screen.index("change 3") < screen.index("100% done") < screen.index("change 1")
        assert screen.splitlines()[2].split()[3:5] == ["lab", "fail"]
        assert all(word in screen.splitlines()[-1] for word in ("Open", "Search", "Filter", "Quit"))
        screen = await seen(pilot, "/", "%", "enter")
        assert "1 run ·" in screen and "100% done" in screen
        screen = await seen(pilot, "escape", "f", "f")
        assert "1 run · showing blocking" in screen and "change 1" in screen
        assert "No run matches" in await seen(pilot, "/", "z", "q")


async def test_a_finding_is_shown_on_its_code_and_coverage_gives_reasons(store):
    store.save(review())
    async with Workspace(store).run_test() as pilot:
        await seen(pilot)
        assert "Adds a mean." in await seen(pilot, "enter")
        assert ">    3 │ return total / len(values)" in await seen(pilot, "right")
        assert "Say what it holds." in await seen(pilot, "down")
        assert "Vague name" not in await seen(pilot, "f")
        screen = await seen(pilot, "right")
        assert "cost_limit" in screen and "stats.py" not in screen
        assert "Nothing matches" in await seen(pilot, "/", "z", "z", "enter")
        assert "showing all runs" in await seen(pilot, "escape", "escape")


async def test_a_failure_and_a_lab_run_show_their_evidence(store):
    store.save(failed())
    store.save(evaluation())
    async with Workspace(store).run_test() as pilot:
        await seen(pilot)
        assert "shop/retry, trial 1" in await seen(pilot, "enter")
        screen = await seen(pilot, "left")
        assert all(text in screen for text in ("one refund", "two refunds", "call 3", "refund(order=7)"))
        assert "The verifier raised KeyError." in await seen(pilot, "down")
        assert "Raise the limit." in await seen(pilot, "escape", "down", "enter", "down")


async def test_stored_text_stays_text(store):
    bad = finding(title=HOSTILE, body=HOSTILE, path=HOSTILE, excerpt=Excerpt(first_line=3, text=HOSTILE))
    coverage = (FileCoverage(path=HOSTILE, status="skipped", reason=HOSTILE),)
    store.save(run(1, target=HOSTILE, summary=HOSTILE, findings=(bad,), coverage=coverage))
    async with Workspace(store).run_test(size=(120, 24)) as pilot:
        for keys, times in (((), 1), (("enter",), 2), (("right",), 6), (("right",), 4)):
            screen = await seen(pilot, *keys)
            assert screen.count("[bold]x[/nope] [@click=app.quit]y") >= times
            assert "\x1b" not in screen and "\x07" not in screen


async def test_a_long_list_loads_a_page_at_a_time(store):
    row = columns_of(run(0)) | {"running": False}
    with store.database.writing() as connection:
        connection.execute(runs.insert(), [row | {"id": f"{n:07}", "target": f"n{n}."} for n in range(5_000)])
    async with Workspace(store).run_test() as pilot:
        assert "5,000 runs" in await seen(pilot)
        rows = pilot.app.screen.query_one(Rows)
        assert rows.option_count == PAGE
        await seen(pilot, "end")
        assert f"n{4_999 - PAGE}." in await seen(pilot, "down")
        assert rows.option_count == 2 * PAGE
        assert "n17." in await seen(pilot, "/", *"n17", ".")


async def test_a_run_deleted_meanwhile_is_not_opened(store):
    store.save(review())
    async with Workspace(store).run_test(notifications=True) as pilot:
        await seen(pilot)
        with store.database.writing() as connection:
            connection.execute(delete(results))
        assert "no longer stored" in await seen(pilot, "enter")


def test_without_a_terminal_the_bare_command_points_to_json(cli):
    ran = cli()
    assert (ran.code, "forgehand runs --json" in " ".join(ran.out.split())) == (0, True)


def test_a_review_imports_neither_the_workspace_nor_the_benchmark():
    script = "import sys, forgehand.cli.main, forgehand.cli.reviewing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "forgehand.review.engine" in loaded
    assert not any(name in loaded for name in ("textual", "forgehand.tui", "forgehand.lab.history"))
