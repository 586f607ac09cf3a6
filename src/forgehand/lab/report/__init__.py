"""A run of the lab, for a terminal, a CI system and a browser."""
