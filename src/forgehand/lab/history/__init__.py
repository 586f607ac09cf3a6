"""A repository's own history as a benchmark for the reviewer."""
