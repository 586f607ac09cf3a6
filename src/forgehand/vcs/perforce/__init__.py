"""Changelists of a Perforce depot."""
