"""Changes and trees, read from version control."""
