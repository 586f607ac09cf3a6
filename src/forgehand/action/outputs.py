"""A step's outputs and its job summary, for the runners that have them."""

import json
from collections.abc import Mapping
from pathlib import Path
from secrets import token_hex

from forgehand.failures import ForgehandError
from forgehand.publish import markdown
from forgehand.publish.sanitize import inert_terminal, shorten
from forgehand.result import Failure, Result

# GitHub takes 1 MB of each: outputs in UTF-16, and a summary in UTF-8.
_MAX_RESULT = 400_000
_MAX_TEXT = 20_000
_MAX_SUMMARY = 250_000


def publish_result(env: Mapping[str, str], result: Result, logs: str | None) -> None:
    values = {
        "mode": result.mode,
        "status": result.status,
        "verdict": result.verdict or "",
        "summary": result.summary or (result.failure.message if result.failure else ""),
        "run-id": result.id,
    }
    _outputs(env, values, result.model_dump(mode="json"))
    publish_summary(env, markdown.report(result, logs=logs))


def publish_refusal(env: Mapping[str, str], failure: Failure, logs: str | None) -> None:
    """For a job in which no run started."""
    document = {"schema": "forgehand.command-error.v1", **failure.model_dump(exclude={"details"})}
    _outputs(env, {"status": "failed", "summary": failure.message}, document)
    publish_summary(env, markdown.could_not_finish(failure, logs))


def publish_summary(env: Mapping[str, str], text: str) -> None:
    if file := _named(env, "STEP_SUMMARY"):
        _append(file, f"{shorten(text, _MAX_SUMMARY)}\n")


def _outputs(env: Mapping[str, str], values: dict[str, str], document: object) -> None:
    if not (file := _named(env, "OUTPUT")):
        return
    # A runner takes `##[` for a command anywhere in a line that a later step prints.
    result = json.dumps(document).replace("#[", r"\u0023[")
    whole = Path(env.get("RUNNER_TEMP") or file.parent) / f"forgehand-result-{token_hex(8)}.json"
    _append(whole, result)
    values = values | {
        "summary": inert_terminal(values["summary"][:_MAX_TEXT]),
        "result": result if len(result) <= _MAX_RESULT else "",
        "result-file": str(whole),
    }
    end = f"forgehand-{token_hex(16)}"  # No value can hold it, so none can start another output.
    _append(file, "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in values.items()))


def _named(env: Mapping[str, str], name: str) -> Path | None:
    path = env.get(f"GITHUB_{name}") or env.get(f"FORGEJO_{name}")
    return Path(path) if path else None


def _append(file: Path, text: str) -> None:
    try:
        with file.open("a", encoding="utf-8", errors="replace", newline="\n") as stream:
            stream.write(text)
    except OSError as error:
        raise ForgehandError("unwritable_file", f"Cannot write to {file}: {error.strerror}.") from None
