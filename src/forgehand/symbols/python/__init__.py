"""Python read with its own parser, to tell which function a call reaches and whether it fits."""
