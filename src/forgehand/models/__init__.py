"""Providers, the fallback chain and the budget."""
