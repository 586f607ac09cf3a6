"""The server: webhooks in, a durable queue, and the workers that empty it."""
