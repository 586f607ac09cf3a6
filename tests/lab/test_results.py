"""Outcomes, comparisons and reports, from made-up trials."""

from datetime import UTC, datetime
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from forgehand.failures import ForgehandError
from forgehand.lab import records
from forgehand.lab.comparison import Policy, compare
from forgehand.lab.report.html import to_html
from forgehand.lab.report.junit import to_junit
from forgehand.lab.report.terminal import show_diagnosis
from forgehand.lab.verdict import conclude
from forgehand.publish.terminal import Terminal
from forgehand.result import Result

HOSTILE = '</pre></title><script>alert(1)</script>" onload="x ]]> &amp; \x1b[2J\x00'
OUTCOMES = {"+": "pass", "-": "fail", "?": "inconclusive"}


def trial(scenario, number, mark, text):
    evidence = [{"source": text, "excerpt": text}]
    said = dict.fromkeys(("name", "judge", "expected", "observed", "explanation"), text)
    return records.Trial(
        scenario=scenario,
        number=number,
        seed=number,
        outcome=OUTCOMES[mark],
        problem={"phase": "verifier", "category": "verifier_failed", "message": text}
        if mark == "?"
        else None,
        checks=[records.Check(passed=mark == "+", required=True, evidence=evidence, **said)],
        models=[text],
    )


def run(*, needs=1.0, text="text", verifier="v", rerun_of=None, **marks):
    """Each scenario's trials, as `+` for a pass, `-` for a failure and `?` for neither."""
    named = dict.fromkeys(("folder", "digest", "python", "forgehand", "commit"), text)
    provenance = records.Provenance(
        **named, locked=True, packages=[text], seed=0, replies="live", arguments=[text]
    )
    evaluation = records.Evaluation(
        name="e", command=text, image=text, sandbox=text, model=text, behaviours={"b": text}, tools=[text]
    )
    same = {"covers": ["b"], "required_rate": needs, "world_digest": "w", "verifier_digest": verifier}
    scenarios = [records.Scenario(id=f"e/{s}", planned=range(len(m)), **same) for s, m in marks.items()]
    plan = records.Report(
        provenance=provenance, evaluations=[evaluation], scenarios=scenarios, rerun_of=rerun_of
    )
    trials = [trial(f"e/{s}", number, mark, text) for s, m in marks.items() for number, mark in enumerate(m)]
    report = conclude(plan, "run", trials)
    return Result(
        id="run", mode="lab", status="complete", started_at=datetime.now(UTC), lab=report.model_dump()
    )


@pytest.mark.parametrize(
    ("marks", "needs", "outcome"),
    [
        ("+++", 1, "pass"),
        ("++-", 1, "fail"),
        ("++?", 1, "inconclusive"),
        ("-??", 1, "fail"),
        ("+++++++---", 0.7, "pass"),
        ("++++++----", 0.7, "fail"),
        ("+--???????", 0.7, "inconclusive"),
        ("+++++++++?", 0.7, "inconclusive"),
    ],
)
def test_a_scenarios_outcome(marks, needs, outcome):
    assert run(needs=needs, a=marks, b="+").lab.outcome == outcome


def test_inconclusive_trials_are_outside_the_rate():
    tally = records.Report.of(run(a="+-??")).tally
    assert (tally.passed, tally.failed, tally.inconclusive, tally.rate.value) == (1, 1, 2, 0.5)


@pytest.mark.parametrize(
    ("before", "after", "policy", "state", "code"),
    [
        ("+++", "+++", Policy(), "held", 0),
        ("+++", "++-", Policy(), "regressed", 1),
        ("+++", "++-", Policy(significant=True), "held", 0),
        ("+" * 10, "-" * 8 + "++", Policy(significant=True), "regressed", 1),
        ("+" * 8 + "--", "+" * 7 + "---", Policy(max_drop=0.1), "held", 0),
        ("-" * 10, "+" * 10, Policy(), "improved", 0),
        ("+++", "++?", Policy(), "inconclusive", 3),
        ("+++", "-??", Policy(), "regressed", 1),
        ("+??", "++-", Policy(), "inconclusive", 3),
        ("???", "+++", Policy(), "inconclusive", 3),
    ],
)
def test_a_regression_policy(before, after, policy, state, code):
    comparison = compare(run(a=before), run(a=after), policy)
    assert (comparison.scenarios[0].state, comparison.exit_code) == (state, code)


def test_a_gain_in_one_scenario_hides_no_loss_in_another():
    comparison = compare(run(a="++", b="--"), run(b="++", a="--"), Policy())
    assert (comparison.change.value, comparison.exit_code) == (0, 1)


def test_small_losses_everywhere_add_up_to_a_significant_one():
    before, after = (run(**{f"s{n}": marks for n in range(20)}) for marks in ("+++++", "+++--"))
    comparison = compare(before, after, Policy(significant=True))
    assert ({pair.state for pair in comparison.scenarios}, comparison.exit_code) == ({"held"}, 1)


def test_runs_that_differ_in_kind_are_not_called_equal():
    changed = compare(run(a="--"), run(a="++", verifier="lenient"), Policy())
    assert (changed.scenarios[0].changed, changed.change, changed.exit_code) == (("verifier",), None, 3)
    assert compare(run(a="--"), run(a="++", verifier="lenient"), Policy(accept_changes=True)).exit_code == 0
    moved = compare(run(a="+", b="+"), run(a="+", c="+"), Policy())
    assert ([pair.state for pair in moved.scenarios], moved.exit_code) == (["held", "missing", "new"], 3)
    with pytest.raises(ForgehandError, match="is a rerun"):
        compare(run(a="+"), run(a="+", rerun_of="earlier"), Policy())


def test_junit_tells_failures_from_errors_and_holds_any_text():
    (suite,) = ElementTree.fromstring(to_junit(run(text=HOSTILE, a="+", b="+-", c="?")))
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[cause.tag for cause in case] for case in suite.iter("testcase")] == [[], ["failure"], ["error"]]
    assert "<script>alert(1)</script>" in suite.find("testcase/failure").text
    assert suite.find("testcase/error").get("type") == "verifier"


def test_the_page_keeps_text_as_text_and_fetches_nothing():
    def markup(text):
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.append((tag, sorted(dict(attributes))))
        parser.feed(page := to_html(run(text=text, a="+", b="+-", c="?")))
        assert "url(" not in page
        return found

    tags = markup(HOSTILE)
    assert tags == markup("text")
    assert not [tag for tag, attributes in tags if tag in ("script", "link") or "src" in attributes]
    assert sum(tag == "circle" for tag, _ in tags) == 6


def test_the_diagnosis_is_bounded_and_inert(capsys):
    result = run(text=HOSTILE * 20, **{f"s{n}": "-?" * 10 for n in range(100)})
    show_diagnosis(Terminal(), result)
    shown = capsys.readouterr().out
    assert shown.count("\n") < 80
    assert "\x1b" not in shown
    assert "195 more causes" in shown
