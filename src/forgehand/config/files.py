"""The files in a repository that steer forgehand or CI."""

from pathlib import PurePosixPath

SETTINGS_FILE = ".forgehand.yml"
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_CONTROL_PREFIXES = (
    ".forgehand",
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab-ci",
    ".gitlab/ci/",
)


def is_control_file(path: str) -> bool:
    """Whether an edit to this file changes how later changes are reviewed or built."""
    lowered = path.lower()
    steering = (*(name.lower() for name in INSTRUCTION_FILES), ".gitattributes")
    return lowered.startswith(_CONTROL_PREFIXES) or PurePosixPath(lowered).name in steering
