"""Finds identifiers in a table's cells, where the column's name can tell what a bare number is."""

import re
from functools import lru_cache

from zhtk.text.masking.cues import CUE_WORDS, is_date
from zhtk.text.masking.identifiers import Identifier, find_identifiers, narrowed

# A word that shows that a column holds no identifiers.
# 来电时间 and 手机型号 mention a phone, but hold no phone numbers.
_ABOUT_SOMETHING_ELSE = re.compile(
    "时间|時間|日期|时长|次数|数量|期限|有效期|额|額|费|价|型号|品牌|版本|类型|类别|状态|内容|內容|记录|描述|原因|目的|摘要|单号"
    "|time|date|duration|count(?!r)|amount|balance|price|model|brand|version|type|status|text|content",
    re.IGNORECASE,
)
# A code with six digits or more, such as 6234-5678 or E1234567, but not a hotline such as 12366. It also matches
# 1.38E+10, which a spreadsheet may make of a phone number.
_CODE = re.compile(
    r"(?<![\w+(])(?=(?:[a-z +().*-]{0,3}\d){6}|\d\.\d+e)[a-z\d+(][a-z\d +().*-]*(?<=[a-z\d)])", re.A | re.I
)
# The name of an account, such as zhang_san88.
_ACCOUNT_NAME = re.compile(r"[a-z\d][\w.-]{4,}", re.ASCII | re.IGNORECASE)
# Cues that count only as a column's name, such as 微信 or account_no. In a text they are too vague.
_COLUMN_ONLY_CUES = {
    "USER": "微信$|^(?:vx|wx)$",
    "PHONE": "联系号|^号码$|联系人$",
    "CARD": "account[ _]?(?:no|num)|iban",
}
# The names of columns that hold people's names or addresses, which `mask` cannot recognise.
_NAME_OR_ADDRESS = re.compile(
    r"姓名|名字|昵称|暱稱|[客用]户名|住址|(?<!ip)(?<!邮箱)(?<!链接)地址|门牌"
    r"|(?:联系|聯絡|来电|投诉|反映|诉求|申请|举报|收件|收货|寄件|负责)人$"
    r"|^(?:(?:first|last|full|given|family|user|nick|customer|contact)[ _]?)?name$|surname"
    r"|(?<!ip.)(?<!mail.)address",
    re.IGNORECASE,
)


def holds_names_or_addresses(column: str) -> bool:
    """Return whether a column's name says that it holds people's names or addresses, as 客户姓名 does."""
    return bool(_NAME_OR_ADDRESS.search(column))


@lru_cache(maxsize=4096)
def identifier_type_of_column(name: str) -> str | None:
    """Return the type of identifier that a column of this name holds, such as "PHONE", or None if unknown."""
    if _ABOUT_SOMETHING_ELSE.search(name):
        return None
    for identifier_type, words in [*CUE_WORDS.items(), *_COLUMN_ONLY_CUES.items()]:
        if re.search(words, name, re.IGNORECASE):
            return identifier_type
    return None


def find_in_cell(cell: str, column: str) -> list[Identifier]:
    """Return the identifiers in a cell, in order. Under a name such as 电话, any long number is one."""
    identifier_type = identifier_type_of_column(column)
    identifiers = find_identifiers(cell, column)
    if identifier_type is None:
        return identifiers

    # Blank out the identifiers that were found, and search the rest of the cell.
    characters = list(narrowed(cell))
    for start, end, _ in identifiers:
        characters[start:end] = "\0" * (end - start)
    rest = "".join(characters)
    if identifier_type == "USER" and _ACCOUNT_NAME.fullmatch(rest.strip()) and rest.strip().lower() != "false":
        return [Identifier(0, len(cell), identifier_type)]
    codes = [Identifier(*code.span(), identifier_type) for code in _CODE.finditer(rest) if not is_date(code[0][:10])]
    return sorted(identifiers + codes)
