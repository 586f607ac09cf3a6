"""The door for CI jobs."""
