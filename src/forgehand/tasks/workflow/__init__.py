"""Running a phased workflow: its phases, and the doors that start, resume and approve it."""
