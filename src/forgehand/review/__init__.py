"""The review mode: from a change to findings and a verdict."""
