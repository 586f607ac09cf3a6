"""The process that runs evaluation code. It imports only the standard library, and never holds a key."""
