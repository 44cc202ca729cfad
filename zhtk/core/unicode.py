"""Unicode normalisation in time that is linear in the text."""

import re
import unicodedata
from typing import Literal

_MAX_RUN = 100
# Combining marks are no word characters, but for the two half-width voicing marks of Japanese.
_LONG_RUN = re.compile(rf"(?:[^\w\0-\u02ff]|[\uff9e\uff9f]){{{_MAX_RUN}}}")


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return the normal form of a text, as `unicodedata.normalize` does.

    That function sorts each run of combining marks in quadratic time. So a run longer than any language needs is
    normalised in parts, much as in Unicode's stream-safe format.
    """
    if len(text) <= _MAX_RUN or text.isascii():
        return unicodedata.normalize(form, text)
    parts, done = [], 0
    for run in _LONG_RUN.finditer(text):
        parts.append(unicodedata.normalize(form, text[done : run.end()]))
        done = run.end()
    return "".join([*parts, unicodedata.normalize(form, text[done:])])
