"""Events in and API calls out, a folder for each forge."""
