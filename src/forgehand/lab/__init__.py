"""Evaluate any tool-using agent. This file imports nothing, as `api` loads in an evaluation's own environment."""
