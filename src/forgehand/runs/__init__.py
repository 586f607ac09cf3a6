"""The record of every started run."""
