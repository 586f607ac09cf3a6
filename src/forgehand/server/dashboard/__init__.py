"""The dashboard: pages for people and the same data as JSON, behind one login."""
