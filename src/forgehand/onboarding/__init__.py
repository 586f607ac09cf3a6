"""Setting forgehand up in a repository, and checking that it can work there."""
