"""Whether an event starts a run, in which mode, and if not, why not."""
