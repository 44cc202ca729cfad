"""Reports in English or Chinese. The English wording is the key to the Chinese."""

import locale
import os
from typing import Any, NamedTuple

from zhtk.report.chinese import CHINESE


class Translator(NamedTuple):
    language: str

    def __call__(self, wording: str, /, **values: Any) -> str:
        return (CHINESE[wording] if self.language == "zh" else wording).format(**values)


def translator(language: str | None) -> Translator:
    if language is None:
        named = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
        own = next(filter(None, named), locale.getlocale()[0] or "")
        language = "zh" if own.lower().startswith(("zh", "chinese")) else "en"
    return Translator(language)
