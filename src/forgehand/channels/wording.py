"""An announcement as Markdown, from the built-in templates or the operator's."""

from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import quote

from forgehand.channels.announcement import Announcement
from forgehand.channels.errand import Errand
from forgehand.config.overrides import render_override
from forgehand.failures import ForgehandError
from forgehand.publish import markdown, wording
from forgehand.publish.sanitize import code_block, code_span, inert_line, inert_markdown
from forgehand.result import Finding
from forgehand.templating import render

Link = Callable[[Finding], str | None]
_LONGEST_TEXT = 20_000


def chat_text(errand: Errand) -> str:
    values = _values(errand.announcement, lambda finding: None)
    source = errand.channel.templates.summary
    return _overridden(source, values) if source else render(__package__, "chat.md", **values)


def report_text(errand: Errand, link: Link) -> str:
    values = _values(errand.announcement, link)
    if source := errand.channel.templates.summary:
        return inert_markdown(_overridden(source, values))
    report = markdown.report(errand.announcement.result, link=link)
    return f"{render(__package__, 'origin.md', **values)}\n\n{report}"


def problem_text(errand: Errand, finding: Finding, link: Link) -> str:
    values = _values(errand.announcement, link)
    if source := errand.channel.templates.problem:
        return inert_markdown(_overridden(source, values | {"finding": _finding(finding, link)}))
    place, url = code_span(wording.location(finding)), link(finding)
    code = code_block(finding.excerpt.text, PurePosixPath(finding.path).suffix[1:]) if finding.excerpt else ""
    parts = [
        f"[{place}]({address(url)})" if url else place,
        code,
        markdown.inline_body(finding, show_suggestion=True),
        render(__package__, "origin.md", **values),
    ]
    return "\n\n".join(filter(None, parts))


def address(url: str | None) -> str:
    """A web address that cannot leave the link that holds it. Anything else gives no link."""
    is_web = url and url.lower().startswith(("http://", "https://"))
    return quote(url, safe="%/:?#&=+,;~", errors="replace") if url and is_web else ""


def _overridden(source: str, values: dict[str, object]) -> str:
    try:
        return render_override(source, values)
    except ValueError as error:
        next_step = "Correct it in `templates`."
        raise ForgehandError(
            "invalid_config", f"The channel's template {error}.", next_step=next_step
        ) from None


def _values(announcement: Announcement, link: Link) -> dict[str, object]:
    """Plain data alone, and every text already safe to write into Markdown."""
    result, failure = announcement.result, announcement.result.failure
    lines = {
        "id": result.id,
        "headline": wording.headline(result),
        "workspace": announcement.workspace,
        "trigger": announcement.trigger,
        "author": announcement.author,
        "branch": announcement.branch,
        "revision": (announcement.revision or "")[:10],
        "coverage": wording.coverage_line(result) if result.coverage else "",
        "spending": " · ".join(wording.spending(result)),
    }
    return {name: inert_line(text or "") for name, text in lines.items()} | {
        # A bracket would end the link that the title is the text of.
        "title": inert_line(announcement.title[:200].replace("[", "(").replace("]", ")")),
        "mode": result.mode,
        "status": result.status,
        "verdict": result.verdict or "",
        "target_kind": announcement.target_kind,
        "url": address(announcement.url),
        "report_url": address(announcement.report_url),
        "summary": inert_markdown(result.summary[:_LONGEST_TEXT]),
        "failure": inert_markdown(f"{failure.message}\n\n{failure.next_step}") if failure else "",
        "notes": [inert_line(note) for note in result.notes],
        "findings": [_finding(finding, link) for finding in result.findings],
        "omitted_findings": result.omitted_findings,
    }


def _finding(finding: Finding, link: Link) -> dict[str, object]:
    return {
        "severity": finding.severity,
        "icon": markdown.ICONS[finding.severity],
        "blocks": finding.blocks,
        "category": inert_line(finding.category),
        "title": inert_line(finding.title),
        "body": inert_markdown(finding.body[:_LONGEST_TEXT]),
        "suggestion": code_block(finding.suggestion) if finding.suggestion else "",
        "path": code_span(finding.path),
        "line": finding.line,
        "location": code_span(wording.location(finding)),
        "url": address(link(finding)),
    }
