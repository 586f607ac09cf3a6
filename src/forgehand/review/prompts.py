"""What each shard's conversation starts with, sized to the model's window."""

from collections.abc import Mapping, Sequence

from forgehand.agents.guidance import Guidance
from forgehand.config.schema import Settings
from forgehand.models.tokens import estimate_tokens
from forgehand.result import Finding
from forgehand.review import strictness
from forgehand.review.anchor import shown_lines
from forgehand.review.outline import outline
from forgehand.review.pieces import Piece
from forgehand.review.shards import MAX_DIFF_TOKENS, Shard, choose_evidence, pack
from forgehand.templating import render, templates
from forgehand.vcs.change import Change, split_lines

_PROMPT_SHARE = 0.6
"""The rest of the window is for tool results and the answer."""
TOOL_SCHEMA_TOKENS = 700


class Prompts:
    def __init__(
        self, change: Change, skipped: Mapping[str, str], settings: Settings, steering: str, window: int
    ) -> None:
        self.instructions = render(
            __package__,
            "instructions.md",
            settings=settings,
            steering=steering,
            categories=strictness.categories(settings.review),
            confidence=strictness.confidence_needed(settings.review),
        )
        self._guidance = Guidance(change.trusted, memory=settings.memory.enabled)
        self._guidance_characters = min(window // 2, 40_000)
        self._description = split_lines(change.description[: min(window // 10, 4_000)].strip())
        self._outline = outline(change.files, skipped, min(window // 25, 1_500))
        fixed = "\n".join(
            [self.instructions, *self._description, *self._outline, *self.guidance_for([]).values()]
        )
        self._room = int(window * _PROMPT_SHARE) - estimate_tokens(fixed) - TOOL_SCHEMA_TOKENS
        self.max_diff_tokens = max(min(self._room * 2 // 3, MAX_DIFF_TOKENS), 300)

    @property
    def identity(self) -> str:
        """All that shapes an answer besides the shard's own content. It leaves out the outline."""
        environment = templates(__package__)
        assert environment.loader
        sources = (
            environment.loader.get_source(environment, name)[0] for name in environment.list_templates()
        )
        return "\0".join([self.instructions, *sources])

    def guidance_for(self, paths: list[str]) -> dict[str, str]:
        guidance = self._guidance.for_paths(paths)
        if sum(map(len, guidance.values())) <= self._guidance_characters:
            return guidance
        share = self._guidance_characters // len(guidance)
        cut = "\n[Cut here. Use read_file for the rest.]"
        return {path: text if len(text) <= share else text[:share] + cut for path, text in guidance.items()}

    def for_claim(self, finding: Finding, pieces: Sequence[Piece]) -> str:
        """A finding with its part of the diff, but not the reviewer's severity or confidence."""
        own = [piece for piece in pieces if piece.file.path == finding.path]
        showing = [
            piece for piece in own if shown_lines(piece.file, finding.side, finding.line, finding.end_line)
        ]
        shard = (showing or own)[:1] or pack(pieces, (), self.max_diff_tokens)[0]
        return render(__package__, "claim.md", finding=finding, shard=shard)

    def for_shard(self, shard: Shard, *, with_evidence: bool = True) -> str:
        guidance = self.guidance_for([piece.file.path for piece in shard])
        nested_guidance = estimate_tokens("".join(text for path, text in guidance.items() if "/" in path))
        return render(
            __package__,
            "shard.md",
            description=self._description,
            outline=self._outline,
            guidance=guidance,
            evidence=choose_evidence(shard, self._room - nested_guidance) if with_evidence else [],
            shard=shard,
        )
