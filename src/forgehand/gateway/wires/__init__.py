"""The protocols that the gateway speaks, one module each. Every one is translated to and from a `Call`."""
