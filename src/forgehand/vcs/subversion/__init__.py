"""Revisions of a Subversion repository."""
