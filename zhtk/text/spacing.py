"""Where joined words need a space."""


def join_words(left: str, right: str) -> str:
    """Words of a spaced script keep a space, so that `a part` never spells `apart`."""
    return f"{left} {right}" if _is_spaced(left[-1:]) and _is_spaced(right[:1]) else left + right


def _is_spaced(character: str) -> bool:
    return character < "\u2e80" and character.isalnum()
