"""Token counts without a tokenizer."""

import math

_CHARACTERS_PER_TOKEN = 3.3


def estimate_tokens(text: str) -> int:
    """A likely count for code and prose. Hashes and long numbers take more."""
    # Indentation is nearly free, while each further byte of a non-ASCII character takes about half a token.
    characters = len(text) - 3 * text.count("    ")
    return math.ceil(characters / _CHARACTERS_PER_TOKEN + (most_tokens(text) - len(text)) / 2)


def most_tokens(text: str) -> int:
    """A count that cannot be too low, as no token is shorter than a byte."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
