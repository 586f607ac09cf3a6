"""The modes that answer and write. They know no door and no forge, and they leave committing to their task."""
