"""jieba's part-of-speech tags. A word has one tag wherever it stands, so tokens can be tagged after any step."""

from zhtk.core.han import FIRST_CJK
from zhtk.text.memo import Memo


def _tag(word: str) -> str:
    import rjieba

    parts = [tag for _, tag in rjieba.tag(word, True)]
    if len(parts) == 1 and parts[0] != "x":
        return str(parts[0])
    if not any(map(str.isalpha, word)):
        return "m" if any(map(str.isdigit, word)) else "x"
    return "eng" if word < FIRST_CJK else "n"  # a lexicon's term, or a name that the dictionary lacks


TAGS = Memo(_tag)
