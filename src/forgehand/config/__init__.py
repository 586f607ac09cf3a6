"""Settings: their schema, how a file is read, and how layers combine."""
