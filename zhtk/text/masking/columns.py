"""Finding identifiers in a table's cells, where the column's name can tell what a bare number is."""

import re
from functools import lru_cache

from zhtk.text.masking.cues import CUE_WORDS, is_date
from zhtk.text.masking.identifiers import Identifier, find_identifiers, narrowed

# 来电时间 and 手机型号 are about a phone, and hold no number of one.
_ABOUT_SOMETHING_ELSE = re.compile(
    "时间|時間|日期|时长|次数|数量|期限|有效期|额|額|费|价|型号|品牌|版本|类型|类别|状态|内容|內容|记录|描述|原因|目的|摘要|单号"
    "|time|date|duration|count(?!r)|amount|balance|price|model|brand|version|type|status|text|content",
    re.IGNORECASE,
)
# A code with six digits or more, which leaves hotlines such as 12366. A spreadsheet may have made it 1.38E+10.
_CODE = re.compile(
    r"(?<![\w+(])(?=(?:[a-z +().*-]{0,3}\d){6}|\d\.\d+e)[a-z\d+(][a-z\d +().*-]*(?<=[a-z\d)])", re.A | re.I
)
_ACCOUNT_NAME = re.compile(r"[a-z\d][\w.-]{4,}", re.ASCII | re.IGNORECASE)
_OTHER_NAMES = {"USER": "微信$|^(?:vx|wx)$", "PHONE": "联系号|^号码$", "CARD": "account[ _]?(?:no|num)|iban"}


@lru_cache(maxsize=4096)
def kind_of_column(name: str) -> str | None:
    """Return the kind of identifier that a column of this name holds, if its name tells."""
    if _ABOUT_SOMETHING_ELSE.search(name):
        return None
    for kind, words in [*CUE_WORDS.items(), *_OTHER_NAMES.items()]:
        if re.search(words, name, re.IGNORECASE):
            return kind
    return None


def find_in_cell(cell: str, column: str) -> list[Identifier]:
    """Return the identifiers in a cell, in order. Under a name such as 电话, any long number is one."""
    kind = kind_of_column(column)
    found = find_identifiers(cell, column)
    if kind is None:
        return found

    narrow = list(narrowed(cell))
    for start, end, _ in found:
        narrow[start:end] = "\0" * (end - start)
    rest = "".join(narrow)
    if kind == "USER" and _ACCOUNT_NAME.fullmatch(rest.strip()) and rest.strip().lower() != "false":
        return [Identifier(0, len(cell), kind)]
    codes = [Identifier(*code.span(), kind) for code in _CODE.finditer(rest) if not is_date(code[0][:10])]
    return sorted(found + codes)
