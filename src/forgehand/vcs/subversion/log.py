"""A revision's entry in the log, cut down to one folder."""

from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element

from forgehand.vcs.limits import check_count
from forgehand.vcs.subversion.source import SubversionSource


class Action(NamedTuple):
    letter: str
    """A, D, M, or R for a path that was deleted and added again."""
    is_folder: bool
    copied_from: str | None
    """A path of the repository, which may be outside the folder."""
    sets_properties: bool


@dataclass(frozen=True, slots=True)
class Log:
    folder: str
    author: str
    message: str
    actions: dict[str, Action]
    """By the path within the folder."""


def read_log(source: SubversionSource, folder: str) -> Log:
    said, actions, files = {"author": "", "msg": ""}, {}, 0
    options = ("--verbose", f"--revision={source.revision}", source.target(""))
    for element, _ in source.svn.elements({"path", *said}, "log", *options):
        text = element.text or ""
        if element.tag != "path":
            said[element.tag] = text
        elif (path := within(folder, text)) is not None:
            if path or element.get("action") != "M":
                actions[path] = _action(element)
            files += element.get("kind") == "file" and element.get("action") != "D"
            check_count(files)
        elif within(text, folder) is not None and element.get("action") != "M":
            actions[""] = _action(element)  # The folder came or went with one above it.
    return Log(folder, said["author"], said["msg"], actions)


def within(folder: str, path: str) -> str | None:
    return path[len(folder) + 1 :] if f"{path}/".startswith(f"{folder}/") else None


def _action(path: Element) -> Action:
    is_folder, sets_properties = path.get("kind") == "dir", path.get("prop-mods") != "false"
    return Action(path.attrib["action"], is_folder, path.get("copyfrom-path"), sets_properties)
