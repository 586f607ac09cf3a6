"""Rendering results, and posting them."""
