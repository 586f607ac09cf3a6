"""What Subversion and Perforce share: their files stay on a server, and are fetched as needed."""
