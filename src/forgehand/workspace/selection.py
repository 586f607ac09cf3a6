"""Which changed files belong in a commit, judged by their names alone."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from forgehand.workspace.files import is_git_metadata

_GENERATED_CREDENTIAL = re.compile(
    r"(?:^|/)(?:gha-creds-[^/]*\.json|\.aws/credentials|application_default_credentials\.json)$",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(
    r"""(?:^|/)(?:
        \.env(?:\.[^/]*)? | [^/]*\.(?:env|pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keytab|tfstate|kubeconfig)
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:_[^/.]*)? | [^/]*service[-_]?account[^/]*\.json | client_secret[^/]*\.json
      | kubeconfig(?:\.ya?ml)? | \.kube/config | \.docker/config\.json | credentials\.json
      | [._]netrc | \.git-credentials | \.pypirc | \.pgpass | \.htpasswd | \.vault-token
    )$""",
    re.IGNORECASE | re.VERBOSE,
)
_ILLUSTRATION = re.compile(r"\.(?:example|sample|template)(?:\.[^/.]*)?$", re.IGNORECASE)
_OUTPUT_FOLDER = re.compile(
    r"__pycache__|node_modules|\.?venv|.*\.egg-info|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nox|htmlcov"
    r"|\.gradle|\.next|\.nuxt|\.turbo|\.parcel-cache|\.nyc_output|\.terraform|\.cache"
    r"|build|dist|target|out|obj|coverage"
)
_OUTPUT_FILE = re.compile(r".*\.(?:py[co]|class|o|tsbuildinfo)|\.coverage(?:\..*)?|\.DS_Store|\.eslintcache")


def is_credential(path: str) -> bool:
    return bool(_CREDENTIAL.search(path)) and not _ILLUSTRATION.search(path)


def why_left_out(path: str, *, on_purpose: bool, is_tracked: Callable[[str], bool]) -> tuple[str, str] | None:
    """For a new file that is never committed: the file or folder to name, and the reason."""
    if path.endswith("/") or is_git_metadata(path):
        return path, "a nested repository"
    if _GENERATED_CREDENTIAL.search(path):
        return path, "a generated credential"
    if on_purpose:
        return None
    named = PurePosixPath(path)
    for folder in reversed(named.parents[:-1]):
        # A tracked `build` or `out` holds source.
        if _OUTPUT_FOLDER.fullmatch(folder.name) and not is_tracked(str(folder)):
            return f"{folder}/", "build output"
    return (path, "build output") if _OUTPUT_FILE.fullmatch(named.name) else None
