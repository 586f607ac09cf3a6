"""Which channels get a result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from forgehand.config.outputs import (
    FORGE,
    Channel,
    Destinations,
    Outputs,
    TargetKind,
    Templates,
    WorkspaceOutputs,
)

_CONVERSATIONS = ("pull_request", "issue")


@dataclass(frozen=True, slots=True)
class Routing:
    summary: tuple[str, ...]
    line_comments: tuple[str, ...]
    channels: Mapping[str, Channel]
    """Every channel named above, once, with the policy and templates that it inherits."""

    @property
    def pull_review(self) -> str | None:
        """The channel that answers on the pull request or issue itself. The task carries it out."""
        return next((name for name, channel in self.channels.items() if channel.kind == "pull_review"), None)

    @property
    def to_deliver(self) -> Mapping[str, Channel]:
        """The channels that `deliver` carries out."""
        return {name: channel for name, channel in self.channels.items() if channel.kind != "pull_review"}


def route(
    outputs: Outputs, workspace: WorkspaceOutputs, trigger: str, target_kind: TargetKind, *, from_forge: bool
) -> Routing:
    """Each list comes from the workspace, the first matching rule or the default, whichever sets it first."""
    rules = [
        rule
        for rule in outputs.routes.rules
        if trigger in (rule.trigger or [trigger]) and target_kind in (rule.target_kind or [target_kind])
    ]
    in_conversation = target_kind in _CONVERSATIONS
    built_in = Destinations(summary=(FORGE,), line_comments=(FORGE,) * in_conversation)
    layers = [workspace, *rules[:1], outputs.routes.default, built_in]
    known = {**outputs.channels, FORGE: Channel(kind="pull_review" if in_conversation else "commit_comment")}

    def chosen(lists: Iterable[tuple[str, ...] | None]) -> tuple[str, ...]:
        names = dict.fromkeys(next(names for names in lists if names is not None))
        return tuple(name for name in names if _applies(known[name], target_kind, from_forge))

    summary = chosen(layer.summary for layer in layers)
    line_comments = chosen(layer.line_comments for layer in layers)
    names = [*line_comments, *summary]
    # One review is posted, and a channel that the operator set up comes before the built-in one.
    reviews = sorted((name for name in names if known[name].kind == "pull_review"), key=FORGE.__eq__)
    merged = dict.fromkeys(reviews, reviews[0]) if reviews else {}
    summary, line_comments = (
        tuple(dict.fromkeys(merged.get(name, name) for name in names)) for names in (summary, line_comments)
    )
    channels = {name: _inheriting(known[name], outputs, workspace) for name in (*summary, *line_comments)}
    return Routing(summary, line_comments, channels)


def unrouted(
    outputs: Outputs,
    workspace: WorkspaceOutputs,
    trigger: str,
    target_kinds: Iterable[TargetKind],
    *,
    from_forge: bool,
) -> list[TargetKind]:
    """Those of a trigger's kinds of target whose results would go nowhere."""
    return [
        kind
        for kind in target_kinds
        if not route(outputs, workspace, trigger, kind, from_forge=from_forge).channels
    ]


def _applies(channel: Channel, target_kind: TargetKind, from_forge: bool) -> bool:
    if channel.kind == "pull_review":
        return from_forge and target_kind in _CONVERSATIONS
    return channel.kind != "commit_comment" or (from_forge and target_kind != "issue")


def _inheriting(channel: Channel, outputs: Outputs, workspace: WorkspaceOutputs) -> Channel:
    layers = (workspace, channel, outputs)
    templates = Templates.model_construct(
        summary=next(filter(None, (layer.templates.summary for layer in layers)), None),
        problem=next(filter(None, (layer.templates.problem for layer in layers)), None),
    )
    policy = next(filter(None, (layer.no_problems for layer in layers)), None)
    return channel.model_copy(update={"no_problems": policy, "templates": templates})
