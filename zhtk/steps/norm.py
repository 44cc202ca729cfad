"""Defines the `norm` step, which unifies widths, look-alike characters and white space."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from zhtk.core.han import COMMON_HAN
from zhtk.core.options import Settings, option
from zhtk.core.unicode import normalize
from zhtk.steps.base import EditingStep
from zhtk.text.memo import Memo
from zhtk.text.traditional import simplified

# A character that may need changing, such as Ａ or ⻢. That is anything but ASCII, common Han, and the Chinese
# punctuation that has no narrow form.
_UNUSUAL = f"[^ -~{COMMON_HAN}、。《》“”]"
_UNUSUAL_RUN = re.compile(f"{_UNUSUAL}{_UNUSUAL}*")  # with + the search is twice as slow
# Radicals that look like whole characters, and those characters. NFKC converts only the Kangxi radicals, and these
# are from the block CJK Radicals Supplement.
_RADICALS = dict(
    zip(
        "⺁⺇⺎⺏⺐⺒⺛⺜⺝⺞⺠⺩⺫⺬⺼⺽⻁⻃⻄⻅⻆⻉⻊⻋⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
        "厂几兀尣尢巳旡日月歺民王目示肉臼虎覀西见角贝足车長镸长门雨青韦页风飞食首马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀",
        strict=True,
    )
)
# Unicode's tags for characters that differ from a plain one only in width, size, direction or font.
_WIDTH_FORMS = ("<wide>", "<narrow>", "<small>", "<vertical>", "<font>")
_INVISIBLE_FILLERS = "\u034f\u115f\u1160\u3164\uffa0"
_EMOJI_JOINERS = "\u200d\ufe0f"


@dataclass
class NormSettings(Settings):
    simplify: bool = option(False, "also convert Traditional characters to Simplified; Simplified text stays as it is")


class Norm(EditingStep):
    """Unify full and half widths, look-alike characters and white space, and remove invisible characters.

    Circled and raised digits stay, so that numbers are never merged.
    """

    example = "zhtk norm --simplify reviews.jsonl"
    settings: NormSettings

    @cached_property
    def _normalised_runs(self) -> Memo[str]:
        return Memo(_normalise)

    def _replace_run(self, run: re.Match[str]) -> str:
        return self._normalised_runs[run[0]]

    def edit(self, text: str) -> str:
        # These four are most of the changes, and `replace` is quicker than a callback for each match.
        text = text.replace("，", ",").replace("？", "?").replace("！", "!").replace("：", ":")
        if _UNUSUAL_RUN.search(text):
            text = normalize("NFC", _UNUSUAL_RUN.sub(self._replace_run, text))
        if " " in text:
            text = " ".join(text.split())
        return simplified(text) if self.settings.simplify else text


def _normalise(run: str) -> str:
    """Return a run of unusual characters in their plain forms."""
    kept = ""
    for character in run:
        # Joiners and tag characters are kept only as part of an emoji.
        if character in _EMOJI_JOINERS or "\U000e0020" <= character <= "\U000e007f":
            is_emoji = kept and (unicodedata.category(kept[-1]) in ("So", "Sk", "Cf") or kept[-1] == "\ufe0f")
            if is_emoji:
                kept += character
        elif character == "\u200c":
            # The zero-width non-joiner is part of the spelling in Persian and in Indian scripts.
            if "\u0600" <= kept[-1:] <= "\u0dff":
                kept += character
        else:
            kept += _plain_form(character)
    return kept


def _plain_form(character: str) -> str:
    """Return the usual form of a character, or "" if it is invisible."""
    if character.isspace():
        return " "
    name = unicodedata.name(character, "")
    if (
        unicodedata.category(character) in ("Cf", "Cc")
        or character in _INVISIBLE_FILLERS
        or "VARIATION SELECTOR" in name
    ):
        return ""
    is_variant = name.startswith(("KANGXI", "CJK RADICAL", "LATIN SMALL LIGATURE", "ARABIC"))
    if is_variant or unicodedata.decomposition(character).startswith(_WIDTH_FORMS):
        return _RADICALS.get(character) or unicodedata.normalize("NFKC", character)
    return character
