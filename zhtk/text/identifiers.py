"""Finding what identifies a person in a text, by its form: amounts, dates and document numbers have other forms."""

import re

# Full-width letters, digits and the marks within identifiers, but not ，or ？, which end them.
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F) if chr(code).isalnum() or chr(code) in "@.-+/:_()"}
_NARROW |= {0x3000: ord(" "), 0xA0: ord(" "), 0x2013: ord("-"), 0x2014: ord("-")}
_LETTER = "[a-zA-Zａ-ｚＡ-Ｚ]"
# Far quicker to look for: an @, a URL's slash or www, seven digits in a row, or a plate's three after a letter.
_SUSPECT = re.compile(
    rf"""[0-9０-９@＠/／.．] (?:
        (?<=[@＠]) | (?<=[:：a-zA-Zａ-ｚＡ-Ｚ][/／]) | (?<=[wWｗＷ]{{3}}[.．])
      | (?<=\d) (?: (?:\D{{0,2}}\d){{6}} | (?:(?<={_LETTER}.)|(?<={_LETTER}..)) (?:{_LETTER}{{0,3}}\d){{2}} )
    )""",
    re.VERBOSE,
)
_IN_URL = r"[a-z0-9._~:/?\#@!$&*+=%;-]"
_MONTH_AND_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_NUMBER_STARTS = r"(?<![\d¥￥$]) (?<!\d\.(?=\d{1,10}(?!\d)))"
_NUMBER_ENDS = r"(?!\d | \.\d{1,2}(?!\d) | [元万亿])"
_IDENTIFIER = re.compile(
    rf"""
      (?P<EMAIL> (?<![a-z0-9._%+-]) [a-z0-9._%+-]{{1,64}}+ @ [a-z0-9-]{{1,63}}+ (?:\.[a-z0-9-]{{1,63}}+){{1,5}} )
    | (?P<URL>
        (?: (?:https?|ftp):// | (?<![a-z0-9])www\.
          | (?<![a-z0-9.-]) (?:[a-z0-9-]{{1,63}}+\.){{1,4}} (?:com|cn|org|io|me|cc|top)/ )
        {_IN_URL}+ (?<![.?!;:]) )
    | (?P<USER> (?<![a-z0-9]) @(?!\d)
        (?: [\w·-]{{1,20}}+ (?=[ :@]) | [a-z_][a-z0-9_-]{{0,30}} | [\w·-]{{1,8}}+(?!\w) | \w{{3}} ) )
    | (?P<PLATE> [京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼] [a-hj-np-z] [·. -]?
        (?=(?:[a-z]{{0,3}}\d){{3}}) (?: [a-hj-np-z0-9]{{5,6}} | [a-hj-np-z0-9]{{4}}[挂学警港澳] ) (?![a-z0-9]) )
    | {_NUMBER_STARTS} (?:
        (?P<ID> [1-8]\d{{5}} [ ]? (?:19|20)\d\d{_MONTH_AND_DAY} [ ]? \d{{3}}[\dx] )
      | (?P<PHONE> (?:(?:\+|00)?86[ -]? | \(\+?86\)[ ]?)? 1[3-9]\d [ -]? \d{{4}} [ -]? \d{{4}}
          | (?: \(0(?:10|2\d|[3-9]\d\d)\)[ ]? | 0(?:10|2\d|[3-9]\d\d)[ -] ) [2-9]\d{{2,3}} [ -]? \d{{4}}
          | \+[1-9]\d{{0,2}} [ -] \d{{3,4}} [ -]? \d{{3,4}} (?:[ -]?\d{{3,4}})? )
      | (?P<DIGITS> \d{{4}}(?:[ -]\d{{4}}){{3}}(?:[ -]\d{{3}})? | \d{{7,19}} )
      ) {_NUMBER_ENDS}
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LANDLINE = re.compile(r"0(?:10|2\d|[3-9]\d\d)[2-9]\d{6,7}")
# What the words before a run of digits say of it, and the lengths that it may then have.
_CUES = {
    "PHONE": (re.compile(r"(?:电话|座机|固话|传真|手机|致电|tel)\D{0,4}$", re.IGNORECASE), range(7, 13)),
    "ID": (re.compile(r"(?:身份证|证件号)\D{0,4}$"), range(15, 19)),
    "CARD": (re.compile(r"(?:卡号|银行卡|信用卡|账号|帐号|账户)\D{0,4}$"), range(12, 20)),
}
_DOCUMENT_CUE = re.compile(r"(?:代码|发票号|单号|编号|文号|税号|流水号)\D{0,4}$")
_CUE_REACH = 10


def masked(text: str) -> str:
    """With a placeholder, such as <PHONE>, for each identifier."""
    if not _SUSPECT.search(text):
        return text
    narrow, pieces, done = text.translate(_NARROW), [], 0
    for found in _IDENTIFIER.finditer(narrow):
        kind = found.lastgroup
        if kind == "DIGITS":
            kind = _kind_of_digits(
                re.sub(r"\D", "", found[0]), narrow[max(found.start() - _CUE_REACH, 0) : found.start()]
            )
        if kind:
            pieces += [text[done : found.start()], f"<{kind}>"]
            done = found.end()
    return "".join([*pieces, text[done:]])


def _kind_of_digits(digits: str, before: str) -> str | None:
    if _DOCUMENT_CUE.search(before) or (digits.startswith(("400", "800")) and len(digits) == 10):
        return None
    if _LANDLINE.fullmatch(digits):
        return "PHONE"
    if len(digits) >= 16 and (digits.startswith("62") or (digits[0] in "3456" and _passes_luhn(digits))):
        return "CARD"
    return next((kind for kind, (cue, lengths) in _CUES.items() if len(digits) in lengths and cue.search(before)), None)


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits))) % 10 == 0
