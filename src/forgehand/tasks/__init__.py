"""What the doors share: each task, from its settings to its stored and published result."""
