"""Conversations in which a model uses tools and ends by submitting an answer."""
