"""Measurements, not tests. Each module is a command: `scripts/benchmark NAME`."""
