"""A model that gives forgehand and PR-Agent the same findings, each in the form that it asks for."""

import json
import re
from collections import defaultdict

from tests.support.model import Reply, submit

FINDINGS = 3
TITLE = "The value can be missing here"
BODY = "When the caller passes no value, this line raises an error in place of using the default. Guard it first."
SUMMARY = "Updates the package to its next release, with fixes and some new options."
_FILE_OR_ADDED_LINE = re.compile(r"^(?:## File: '(.+)'|### (\S+) \(.*\)|\d* ?\+(.*))$", re.MULTILINE)


def lines_sent(requests):
    """The added lines in any prompt, by the file under which they stand."""
    sent, path = defaultdict(set), None
    for request in requests:
        for theirs, ours, line in _FILE_OR_ADDED_LINE.findall(request.text):
            path = theirs or ours or path
            sent[path].add(line.strip())
    return sent


class Script:
    def __init__(self, added):
        distinctive = {
            path: max(lines.items(), key=lambda line: len(line[1])) for path, lines in added.items()
        }
        largest = sorted(added, key=lambda path: -len(added[path]))[:FINDINGS]
        self.faults = [(path, *distinctive[path]) for path in largest]

    def __call__(self, request):
        sent = lines_sent([request])
        seen = [fault for fault in self.faults if fault[2].strip() in sent[fault[0]]]
        if request.tools:
            if "findings" not in request.tools["submit"]["properties"]:
                return submit(summary=SUMMARY)
            return submit(
                summary=f"{SUMMARY[:-1]} ({len(request.text)}).", findings=[_finding(*f) for f in seen]
            )
        system = request.body["messages"][0]["content"]
        if "PRCodeSuggestionsFeedback" in system:
            asked = re.findall(r"^suggestion \d+: .*'relevant_file': '([^']+)'", request.text, re.MULTILINE)
            return _yaml(
                {"code_suggestions": [_score(*f) for path in asked for f in self.faults if f[0] == path]}
            )
        if "PRCodeSuggestions" in system:
            return _yaml({"code_suggestions": [_suggestion(*fault) for fault in seen]})
        review = {"estimated_effort_to_review_[1-5]": 2, "relevant_tests": "No", "security_concerns": "No"}
        return _yaml({"review": review | {"key_issues_to_review": [_issue(*fault) for fault in seen]}})


def _yaml(document):
    return Reply("\n".join(f"{key}: {json.dumps(value)}" for key, value in document.items()))


def _finding(path, line, code):
    judgement = {
        "severity": "major",
        "category": "correctness",
        "confidence": 0.9,
        "title": TITLE,
        "body": BODY,
    }
    return {"path": path, "line": line, "quote": code, "suggestion": f"{code}  # guarded", **judgement}


def _issue(path, line, code):
    return {
        "relevant_file": path,
        "issue_header": TITLE,
        "issue_content": BODY,
        "start_line": line,
        "end_line": line,
    }


def _suggestion(path, line, code):
    texts = {"suggestion_content": BODY, "one_sentence_summary": TITLE, "label": "possible issue"}
    return {
        "relevant_file": path,
        "language": "python",
        "existing_code": code,
        "improved_code": f"{code}  # guarded",
        **texts,
    }


def _score(path, line, code):
    lines = {"relevant_lines_start": line, "relevant_lines_end": line}
    return {
        "suggestion_summary": TITLE,
        "relevant_file": path,
        "suggestion_score": 8,
        "why": "It can fail.",
        **lines,
    }
