"""Where the server sends a result: routes, forge channels, chat and webhooks."""
