"""The real coding agents, installed from npm on first use into a cache outside the checkout."""

import fcntl
import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.support.programs import _cache, program

_ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
# Each maker's package for this platform alone: the main packages' install scripts only pick one of these.
PACKAGES = {
    "claude": (f"@anthropic-ai/claude-code-linux-{_ARCH}@2.1.358", "@anthropic-ai/*/claude"),
    "codex": (f"@openai/codex@0.177.4-linux-{_ARCH}", "@openai/codex/vendor/*/*/codex"),
    "gemini": ("@google/gemini-cli@0.72.0", "@google/gemini-cli/bundle/gemini.js"),
    "opencode": (f"opencode-linux-{_ARCH}@1.19.5", "opencode-*/bin/opencode"),
    "kilo": (f"@kilocode/cli-linux-{_ARCH}@7.7.7", "@kilocode/*/bin/kilo"),
}


@cache
def path_with(command: str) -> str:
    """A value for PATH on which this agent's command, Node.js and bubblewrap are found."""
    spec, glob = PACKAGES[command]
    npm = Path(shutil.which("npm") or program("npm", "nodejs"))
    bwrap = Path(shutil.which("bwrap") or program("bwrap", "bubblewrap"))
    prefix = _cache() / "agents" / spec.replace("/", "+")
    link = prefix / "bin" / command
    link.parent.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join(map(str, [link.parent, npm.parent, bwrap.parent, "/usr/bin", "/bin"]))
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not link.exists():
            options = [
                "--ignore-scripts",
                "--omit=optional",
                "--no-audit",
                "--no-fund",
                "--no-update-notifier",
            ]
            install = [npm, "install", spec, f"--prefix={prefix}", "--loglevel=error", *options]
            subprocess.run(install, env=os.environ | {"PATH": path}, check=True, stdout=subprocess.DEVNULL)
            link.symlink_to(next((prefix / "node_modules").glob(glob)))
    return path


def small_agent_settings():
    """The `agent` settings that start small_agent.py."""
    script = Path(__file__).with_name("small_agent.py").read_text()
    command = f'{Path(sys.executable).resolve()} "$HOME/agent.py"'
    return {"kind": "command", "command": command, "files": {"agent.py": script}}
