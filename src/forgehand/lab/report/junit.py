"""JUnit XML. A scenario is a test: `failure` is the agent's, and `error` means that there is no evidence."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from forgehand.lab.records import Report, Scenario, Trial
from forgehand.lab.report import wording
from forgehand.lab.verdict import counts
from forgehand.result import Result

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_junit(result: Result) -> str:
    report, suites = Report.of(result), Element("testsuites")
    trials, cases = report.trials_by_scenario(), dict[str, list[Element]]()
    for scenario in report.scenarios:
        cases.setdefault(scenario.id.partition("/")[0], []).append(
            _case(scenario, trials[scenario.id], report)
        )
    if result.failure and all(scenario.outcome == "pass" for scenario in report.scenarios):
        cases["the run"] = [whole := Element("testcase", classname="the run", name="is conclusive", time="0")]
        SubElement(whole, "error", type=result.failure.category, message=result.failure.message)
    suites.extend(
        _suite(number, name, members, result) for number, (name, members) in enumerate(cases.items())
    )
    indent(suites)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, "unicode")}\n')


def _suite(number: int, name: str, cases: Sequence[Element], result: Result) -> Element:
    suite = Element("testsuite", package="forgehand lab", id=str(number), name=name, hostname="localhost")
    suite.attrib |= {
        "timestamp": f"{result.started_at:%Y-%m-%dT%H:%M:%S}",
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": str(sum(case.find("error") is not None for case in cases)),
        "time": f"{sum(float(case.attrib['time']) for case in cases):.3f}",
    }
    SubElement(SubElement(suite, "properties"), "property", name="run", value=result.id)
    suite.extend([*cases, Element("system-out"), Element("system-err")])
    return suite


def _case(scenario: Scenario, trials: Sequence[Trial], report: Report) -> Element:
    evaluation, name = scenario.id.split("/")
    case = Element("testcase", classname=evaluation, name=name, time=f"{sum(t.seconds for t in trials):.3f}")
    if scenario.outcome == "pass":
        return case
    message = f"{counts(scenario.tally)}; pass rate {wording.rate(scenario.tally.rate)}"
    lines = [
        line for t, _ in wording.distinct(trials) for line in (f"Trial {t.number}", *wording.diagnosis(t))
    ]
    if scenario.outcome == "fail":
        cause = SubElement(case, "failure", type="behaviour", message=message)
    else:
        problem = next((trial.problem for trial in trials if trial.problem), report.problem)
        cause = SubElement(case, "error", type=problem.phase if problem else "set-up", message=message)
        lines = lines or [problem.message if problem else "No trial has started."]
    cause.text = "\n".join(lines)
    return case
