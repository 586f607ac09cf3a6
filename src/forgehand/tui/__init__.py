"""The terminal workspace, for browsing stored runs."""
