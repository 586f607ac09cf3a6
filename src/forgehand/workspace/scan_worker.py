"""Run as a program: scan a folder's `files` with Kingfisher, and write `report.json` as gitleaks would."""

import json
import sys
from pathlib import Path


def main(folder: Path, cache: Path) -> int:
    try:
        from kingfisher_sdk import Rules, Scanner
    except ModuleNotFoundError:
        return 127
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Without a policy it obeys no allow comment. Only a `Validator` would use the network.
    scanner = Scanner(Rules(confidence="medium", cache_dir=cache))
    report = [
        {
            "File": file.name,
            "RuleID": found.rule_id,
            "StartLine": found.location["line"],
            "Secret": found.secret,
        }
        for file in (folder / "files").iterdir()
        for found in scanner.scan(file.read_bytes())
        if found.visible
    ]
    (folder / "report.json").write_text(json.dumps(report))
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
