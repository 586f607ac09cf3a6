"""Everything that is settled before a model is asked: what to skip, what is known, and the shards."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from forgehand.config.schema import Settings
from forgehand.models.spec import ModelSpec
from forgehand.result import Finding
from forgehand.review import evidence
from forgehand.review.anchor import Anchors
from forgehand.review.cache import Entry, Memory, key_of, piece_key, valid_entries
from forgehand.review.checks import run_checks
from forgehand.review.checks.linters import on_changed_lines
from forgehand.review.pieces import Passage, Piece
from forgehand.review.prompts import Prompts
from forgehand.review.selection import skip_reasons
from forgehand.review.shards import Shard, pack
from forgehand.review.submission import ShardReport
from forgehand.secrets.masking import masked
from forgehand.symbols.index import ChangeIndex, Snippet, SymbolIndex
from forgehand.vcs.change import Change, Tree, decode, split_lines

_WINDOW_WITHOUT_MODEL = 128_000
_EVIDENCE_LINE_WIDTH = 400


@dataclass(frozen=True, slots=True)
class Request:
    steering: str = ""
    linter_findings: Sequence[Finding] = ()
    use_cache: bool = True


@dataclass(frozen=True, slots=True)
class Plan:
    change: Change
    """With its secrets masked."""
    symbols: SymbolIndex
    anchors: Anchors
    prompts: Prompts
    skipped: dict[str, str]
    checked: list[Finding]
    pieces: list[Piece]
    cached: dict[str, Entry]
    shards: list[Shard]
    """Of the pieces that are not cached."""


def make_plan(
    change: Change, request: Request, settings: Settings, model: ModelSpec | None, memory: Memory
) -> Plan:
    skipped = skip_reasons(change, settings.review)
    index, shown = ChangeIndex(change), masked(change)
    anchors = Anchors(shown)
    files = [file for file in change.files if file.path not in skipped]
    checked = [*run_checks(index, skipped), *on_changed_lines(request.linter_findings, files)]

    window = model.context_window if model else _WINDOW_WITHOUT_MODEL
    prompts = Prompts(shown, skipped, settings, request.steering, window)
    pieces: list[Piece] = []
    related: list[tuple[str, str]] = []
    if model:
        identity = _identity(model, settings, prompts)
        pieces = list(_pieces(shown, evidence.gather(index, files), skipped, prompts, identity))
        related = evidence.related(index, files)
    cached = valid_entries(memory, [piece.key for piece in pieces]) if request.use_cache else {}
    shards = pack([piece for piece in pieces if piece.key not in cached], related, prompts.max_diff_tokens)
    return Plan(
        shown,
        index.head,
        anchors,
        prompts,
        skipped,
        list(map(anchors.complete, checked)),
        pieces,
        cached,
        shards,
    )


def _identity(model: ModelSpec, settings: Settings, prompts: Prompts) -> str:
    verify = settings.review.verify.model_dump_json()
    return key_of(
        model.name, str(model.thinking), verify, prompts.identity, str(ShardReport.model_json_schema())
    )


def _pieces(
    shown: Change,
    snippets: dict[str, list[Snippet]],
    skipped: dict[str, str],
    prompts: Prompts,
    identity: str,
) -> Iterator[Piece]:
    passages = _Passages(shown.head)
    for file in shown.files:
        if file.path not in skipped:
            guidance = prompts.guidance_for([file.path])
            whole = Piece.of(file, passages.of(snippets.get(file.path, ())))
            for piece in whole.split(prompts.max_diff_tokens):
                yield replace(piece, key=piece_key(identity, piece, guidance))


class _Passages:
    def __init__(self, tree: Tree) -> None:
        self._lines = lru_cache(maxsize=64)(lambda path: split_lines(decode(tree.read(path) or b"")))

    def of(self, snippets: Iterable[Snippet]) -> Iterator[Passage]:
        for snippet in snippets:
            lines = self._lines(snippet.path)[snippet.first_line - 1 : snippet.last_line]
            clipped = tuple(line[:_EVIDENCE_LINE_WIDTH] for line in lines)
            yield Passage(snippet.path, snippet.first_line, clipped, snippet.reason)
