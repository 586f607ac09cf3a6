"""Finding secrets in code, and keeping them and the host's own out of sight."""
