"""Runs a brief on another coding agent, such as Claude Code, in a sandbox that holds nothing of the repository."""
