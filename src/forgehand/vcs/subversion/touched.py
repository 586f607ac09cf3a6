"""The files behind a log's actions. One action on a folder can stand for thousands of them."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from forgehand.failures import ForgehandError
from forgehand.vcs.central.files import Entry, Files, common_folder, folders_above
from forgehand.vcs.central.revision import Touched
from forgehand.vcs.limits import MAX_FILES, check_count
from forgehand.vcs.subversion.log import Action, Log, within
from forgehand.vcs.subversion.source import SubversionSource

# The usual layout, at the repository's root or in a project's folder.
_BRANCH = re.compile(r"(?:/(?!trunk/)[^/]+)??/(?:trunk|(?:branches|tags)/[^/]+)(?=/|\Z)")
_MOST_REMARKS = 3


def touched_by(
    log: Log, base: Files, head: Files, old: SubversionSource, new: SubversionSource
) -> tuple[Touched, str]:
    """With a remark on the branches and tags whose files are left out."""
    remarks = {path: remark for path in log.actions if (remark := _branching(log, path))}
    actions = {path: action for path, action in log.actions.items() if path not in remarks}
    files = [path for path, action in actions.items() if not action.is_folder]
    ended = [p for p, a in actions.items() if a.letter == "R" or (a.is_folder and a.letter == "D")]
    begun = [path for path, action in actions.items() if action.is_folder and action.letter in "AR"]

    after = _walk(head, begun) | head.entries([path for path in files if actions[path].letter != "D"])
    if unread := [path for path in files if actions[path].letter != "D" and path not in after]:
        raise ForgehandError(
            "subversion_refused", f"{unread[0]} was changed, but its folder cannot be listed."
        )
    sources = {path: source for path in after if (source := _source(log, path))}
    before = base.entries([*files, *ended]) | _walk(base, ended)
    known = base.entries(sources.values())
    origins = {path: known[source] for path, source in sources.items() if source in known}

    reset = [path for path in after if path in actions and actions[path].sets_properties]
    earlier = {path: was for path in reset if (was := before.get(path) or origins.get(path))}
    old_properties = old.properties([*{e.path for e in earlier.values()}, *_large(before)])
    new_properties = new.properties([*{*earlier, *_large(after)}])
    modes = {
        path: mode
        for path, was in earlier.items()
        if (mode := _difference(old_properties.get(was.path, {}), new_properties.get(path, {})))
    }
    touched = Touched(
        _typed(base, before, old_properties),
        _typed(head, after, new_properties),
        origins,
        modes,
        _branch(log),
    )
    more = [f"{len(remarks) - _MOST_REMARKS} more"] if len(remarks) > _MOST_REMARKS else []
    return touched, " and ".join([*sorted(remarks.values())[:_MOST_REMARKS], *more])


def _walk(files: Files, folders: Collection[str]) -> dict[str, Entry]:
    entries = files.walk(folders, MAX_FILES)
    check_count(len(entries))
    return {entry.path: entry for entry in entries}


def _branching(log: Log, path: str) -> str | None:
    """What was done to a folder, if that brings no new code and takes none away."""
    action, whole = log.actions[path], posixpath.join(log.folder or "/", path).removesuffix("/")
    if action.is_folder and action.letter == "D" and _BRANCH.fullmatch(whole):
        return f"deletes ^{whole}"
    if not (action.is_folder and action.letter == "A" and action.copied_from):
        return None
    source = within(log.folder, action.copied_from)
    is_copy = source is not None and not _ends(log.actions, source)
    is_branch = not path or _BRANCH.fullmatch(whole)
    return f"makes ^{whole or '/'} as a copy" if is_copy or is_branch else None


def _ends(actions: Mapping[str, Action], path: str) -> bool:
    return any(each in actions and actions[each].letter in "DR" for each in (path, *folders_above(path)))


def _source(log: Log, path: str) -> str | None:
    """Where a file was copied from, by itself or with a folder, if that is inside the URL."""
    for each in (path, *folders_above(path)):
        if (action := log.actions.get(each)) and action.letter in "AR":
            is_inside = each and action.copied_from
            return within(log.folder, f"{action.copied_from}{path[len(each) :]}") if is_inside else None
    return None


def _branch(log: Log) -> str:
    """Under a URL that holds many branches, the one that was changed."""
    paths = [posixpath.join(path, "") if action.is_folder else path for path, action in log.actions.items()]
    found = _BRANCH.match(f"{log.folder}/{common_folder(paths)}")
    return (found and within(log.folder, found[0])) or ""


def _large(entries: Mapping[str, Entry]) -> list[str]:
    """The files that would not be fetched if they were marked as binary."""
    return [path for path, entry in entries.items() if replace(entry, marked_binary=True).is_opaque]


def _typed(
    files: Files, entries: dict[str, Entry], properties: Mapping[str, Mapping[str, str]]
) -> dict[str, Entry]:
    marked = {
        path: replace(entries[path], marked_binary=True)
        for path in _large(entries)
        if not properties.get(path, {}).get("svn:mime-type", "text/").startswith("text/")
    }
    files.know(marked.values())
    return entries | marked


def _difference(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[str, str] | None:
    """Names only: a value can be long, binary or secret."""
    names = sorted(name for name in {*old, *new} - {"svn:mergeinfo"} if old.get(name) != new.get(name))
    was = [name if name in old else f"no {name}" for name in names]
    now = [f"no {name}" if name not in new else f"another {name}" if name in old else name for name in names]
    return (", ".join(was), ", ".join(now)) if names else None
