"""Which replies may decline a conversation. Only the plain cases can be told from the words."""

import re

_CODE = re.compile(r"`[^`]*`")
_TASTE = re.compile(
    r"\b(?:styl(?:e|istic)|naming|taste|prefer\w*|cosmetic|nit(?:pick\w*)?|bikeshed\w*|subjective|readab\w+"
    r"|reads (?:better|fine|well)|like (?:the|my|this) (?:\w+ )?name"
    r"|name (?:is|seems) (?:\w+ )?(?:fine|good|clear|better|ok)\w*)\b"
)
_GROUND = (
    r"(?:scope|break\w*|callers?|contracts?|api|wrong|incorrect|mistaken|depends? on|relies on|rely on"
    r"|(?:called|used|imported|required|read) (?:by|from|in))\b"
)
_GIVEN = re.compile(rf"\b{_GROUND}")
_DENIED = re.compile(rf"(?:\bnot|n['\u2019]t|\bno|\bnothing)(?: is| would| will)? (?:{_GROUND} ?)+")


def rests_on_style(reply: str) -> bool:
    """It speaks of taste, and of none of the grounds for which a round may decline."""
    words = " ".join(_CODE.sub(" ", reply).lower().split())
    return bool(_TASTE.search(words)) and not _GIVEN.search(_DENIED.sub(" ", words))
