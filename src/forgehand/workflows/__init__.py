"""Larger work, in phases with gates: definitions, the state machine, guards, checkpoints and KPIs."""
