"""The written forms of identifiers.

The patterns read a text in which full-width letters, digits and marks have been made narrow. Each takes time in
proportion to the text: a repeat is either bounded, or cannot start again inside itself.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from zhtk.core.han import COMMON_HAN
from zhtk.text.masking.cues import CUE_WORDS, SERVICE_ACCOUNTS, is_date

_HIDDEN = "\0"  # stands for each character of an identifier that an earlier form has found
_CUE_REACH = 60

Span = tuple[int, int, str]  # the start, end and kind of an identifier

_HAN = f"[{COMMON_HAN}]"
# Common surnames that seldom begin another word, unlike 高, 黄 or 马.
_SURNAMES = (
    "王李张張刘劉陈陳杨楊赵趙吴吳徐孙孫朱郭郑鄭梁宋邓鄧冯馮韩韓曹彭肖袁潘蒋蔣蔡杜魏吕呂沈姚卢盧崔廖谭贾邹孟秦薛侯邵"
)
_PERSON = f"[{_SURNAMES}]{_HAN}{{1,2}}"
_HOST = r"(?:[a-z0-9-]{1,63}+\.){1,6}"
_TOP_DOMAINS = (
    "com|net|org|edu|gov|info|biz|cn|hk|tw|mo|jp|kr|sg|uk|us|ru|de|io|me|ai|to|cc|co|tv|ly|gl|gd|im|la|be|pw|tk"
    "|top|xyz|vip|club|site|shop|link|app|dev|ink|icu|fun|ltd|wang|xin|work|live|online|store|tech"
)
_IN_PATH = r"[a-z0-9._~:/?\#@!$&*+=%;-]"
_AREA_CODE = r"(?:10|2\d|[3-9]\d\d)"
_LOCAL_NUMBER = r"[2-9]\d{2,3} [ .-]? \d{4}"
_GAP = r"[ -]{1,3}"
_CHINA = r"(?: \(?(?:\+|00)[ ]?86\)? | \(86\) | 86 ) [ .-]{0,3}"
_STARTS = r"(?=[\d+(]) (?<![\d¥￥$])"
_ENDS = r"(?:\.0(?!\d))? (?!\d)"  # a spreadsheet may have made a float of it
# After a point, digits are a fraction if the whole part is 0 or has three digits. Else it may number a list's items.
_NO_FRACTION = r"(?: (?<!\d{3}\.) | (?<=\d{11}\.) ) (?: (?<!0\.) | (?<=\d0\.) ) (?!14159265)"
_MOBILE = rf"""(?= 1[ -]?[3-9] ) (?:
      \d{{11}}
    # In groups: the first has three digits or more, and none has one. Years and dates can look like that too.
    | (?! 19\d\d {_GAP} (?: (?:19|20)\d\d | \d\d\D ) ) \d{{3}} (?: (?:{_GAP}(?=\d\d))? \d ){{8}}
    | \d (?:[ -]\d){{10}} (?![ -]\d)
    | \d{{3}} [._*·/~～,，] \d{{4}} [._*·/~～,，] \d{{4}}
    | \d{{4}} \. \d{{3}} \. \d{{4}} | \d{{4}} \. \d{{4}} \. \d{{3}}
    )"""
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


# Each matches the end of the text before a number. A few words, or other numbers of a list, may follow the cue.
_SOON_BEFORE = rf"""(?!费|内存|价|款|型号|余额) [^\d{_HIDDEN}<>。;；]{{0,5}}
    (?: [\d{_HIDDEN}-]{{7,20}} [ 、/,，或和]{{1,2}} ){{0,3}} $"""
_CUES = {kind: _pattern(f"(?:{words}) {_SOON_BEFORE}") for kind, words in CUE_WORDS.items()}
# These keep a number in clear, so they must come right before it: not as in 金额有误请打13812345678.
_RIGHT_BEFORE = r"[号號码碼为是达约共有了元:：\ ()]{0,4} $"
_DOCUMENT_CUE = _pattern(
    "(?:代码|代碼|发票号|单号|單號|订单|编号|編號|编码|文号|税号|流水号|条码|isbn|(?<![a-z])id)" + _RIGHT_BEFORE
)
_AMOUNT_CUE = _pattern(
    "(?:金额|金額|总额|余额|税额|销售额|营业额|合计|总计|共计|收入|利润|资产|资本|市值|价格|总价|人民币|rmb|amount)"
    + _RIGHT_BEFORE
)
_MONEY_UNIT = _pattern(r"(?:\.\d{1,2})? [ ]? [元万亿萬億块]")
_CARD_OF_OTHERS = re.compile(r"3[47]\d{13}|[3-6]\d{15}|(?:4|5[1-5]|60|955)\d{16,18}")  # UnionPay's begin with 62
_VEHICLE = re.compile("[车車牌]")
_RESIDENT_ID = _pattern(rf"[1-8]\d{{5}} (?:19|20)\d\d {_MONTH} {_DAY} \d{{3}} [\dx]")


class Form(NamedTuple):
    """One way to write an identifier. The pattern's group `value`, if it has one, is the part to hide."""

    kind: str
    pattern: re.Pattern[str]
    is_identifier: Callable[[re.Match[str], str], bool] | None = None  # is given the match, and the text before it

    def find(self, text: str, column: str) -> Iterator[Span]:
        """Yield each identifier of this form. The name of the text's column counts as words before it."""
        position = 0
        while found := self.pattern.search(text, position):
            start, end = found.span("value" if "value" in self.pattern.groupindex else 0)
            before = text[start - _CUE_REACH : start] if start >= _CUE_REACH else column[-_CUE_REACH:] + text[:start]
            if self.is_identifier is None or self.is_identifier(found, before):
                yield start, end, self.kind
                position = end
            else:
                position = found.start() + 1


def _digits_of(text: str) -> str:
    """Return the digits of a number, without the marks between them."""
    return "".join(filter(str.isdecimal, text.removesuffix(".0")))


def _is_hotline(digits: str) -> bool:
    return len(digits) == 10 and digits.startswith(("400", "800"))


def _is_amount(found: re.Match[str], before: str) -> bool:
    """Return whether a number is a sum of money. 元 or 万 after it does not settle that: 万 is a surname too."""
    if _AMOUNT_CUE.search(before):
        return True
    unit = _MONEY_UNIT.match(found.string, found.end())
    return unit is not None and (found[0].endswith("0000") or unit[0].startswith("."))


def _is_mobile(found: re.Match[str], before: str) -> bool:
    if _CUES["PHONE"].search(before):
        return True
    return not found[0].isdecimal() or not _is_amount(found, before)


def _is_no_document(found: re.Match[str], before: str) -> bool:
    return not _DOCUMENT_CUE.search(before)


def _is_no_host(found: re.Match[str], before: str) -> bool:
    """Return whether it is an address, and not a link's host after a login that has been hidden."""
    return not (found[0].startswith("@") and before.endswith((_HIDDEN, "<USER>")))


def _is_foreign_phone(found: re.Match[str], before: str) -> bool:
    digits = _digits_of(found[0])
    if _is_hotline(digits.removeprefix("86")) or _DOCUMENT_CUE.search(before) or _is_amount(found, before):
        return False
    return 9 <= len(digits) <= 15 and not digits.endswith("00000")


def _is_resident_id(found: re.Match[str], before: str) -> bool:
    return bool(_RESIDENT_ID.fullmatch(re.sub("[ -]", "", found[0].removesuffix(".0"))))


def _is_card(found: re.Match[str], before: str) -> bool:
    digits = _digits_of(found[0])
    if _DOCUMENT_CUE.search(before) or _AMOUNT_CUE.search(before):
        return False
    return digits.startswith("62") or (bool(_CARD_OF_OTHERS.fullmatch(digits)) and _passes_luhn(digits))


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits))) % 10 == 0


def _is_plate(found: re.Match[str], before: str) -> bool:
    """Return whether it is a plate, and no adjective before a product, as in 新R9000P."""
    if found[0][0] not in "新黑云青贵" or found[0][2:].isdecimal() or not found[0][2].isalnum():
        return True
    return bool(_VEHICLE.search(before[-8:] + found.string[found.end() : found.end() + 6]))


def _after_cue(kind: str, min_digits: int, max_digits: int) -> Callable[[re.Match[str], str], bool]:
    """Return the test for a number that only the words before it show to be an identifier."""

    def is_identifier(found: re.Match[str], before: str) -> bool:
        digits = _digits_of(found[0])
        if not min_digits <= len(digits) <= max_digits or not _CUES[kind].search(before):
            return False
        if _is_hotline(digits) or is_date(found[0]):
            return False
        return not _DOCUMENT_CUE.search(before) and not _is_amount(found, before)

    return is_identifier


# The parts of a link, which are hidden one by one.
_LINK = _pattern(
    rf"""
    (?: (?:https?|ftp):// (?: (?P<login> [a-z0-9._~%+:!$&*=-]{{1,128}}+ ) @ )?
        (?P<host> [a-z0-9-]{{1,63}}+ (?:\.[a-z0-9-]{{1,63}}+){{0,8}} )
      | (?<![a-z0-9.@_-]) (?! (?:asp|vb|ado)\.net )
        (?P<bare_host> www\.{_HOST}[a-z]{{2,12}}+ | {_HOST}(?:{_TOP_DOMAINS}) (?= (?::\d{{1,5}})?/ | \?\w{{1,30}}= ) )
        (?![a-z0-9@]) )
    (?::\d{{1,5}})?
    (?: [/?\#] (?P<path> (?: {_IN_PATH} | (?<=[=/]) {_HAN}{{1,12}}+ (?=&\w|/[a-z0-9]|\.html?) )+ (?<![.?!;:]) ) )?
    """
)
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
# The first part of a host that is someone's account: a long number, or a name on a site for personal pages.
_PERSONAL_HOST = _pattern(
    r"""[a-z-]* \d{6} [a-z0-9-]* (?=\.[a-z0-9-]+\.)
    | (?!www\.) [a-z0-9-]+ (?= \. (?: github\.io | gitee\.io | gitlab\.io | blogspot\.com | wordpress\.com | tumblr\.com
        | lofter\.com | qzone\.qq\.com | blog\.(?:163|sohu)\.com ) $ )"""
)

_EMAIL_AND_HANDLE_FORMS = (
    Form(
        "EMAIL",
        _pattern(
            rf"""(?: (?<![a-z0-9._%+-]) [a-z0-9._%+-]{{1,64}}+ | {_PERSON} | (?<=邮箱|郵箱|箱[:： ]) {_HAN}{{1,4}} )?
            (?: @ {_HOST} [a-z]{{2,24}}+
              | (?<=[a-z0-9]) [ ]? (?:[@\#]|[(\[]at[)\]]) [ ]?
                [a-z0-9-]{{1,63}}+ [ ]?[.。、点][ ]? (?:com|cn|net|org) (?:\.cn)? (?![a-z]) )"""
        ),
        _is_no_host,
    ),
    # Chinese has no spaces to show where a handle ends and the message begins, so only these are certain.
    Form(
        "HANDLE",
        _pattern(
            rf"""@ (?<![a-z0-9{_HIDDEN}]@) (?<!<USER>@) (?:
                (?<=回复@|回覆@|回復@|//@) [\w·-]{{1,20}}+ (?=[ ]?[:：])  # Weibo's replies and reposts
              | [\w·-]{{1,20}}+ (?=\u2005)  # the space that WeChat puts after a mention
              | {_HAN}{{1,4}} _ [a-z0-9_]{{1,20}}+ (?!\w)
              | _?[a-z] [a-z0-9_-]{{2,30}}+
              | (?:{_PERSON} | [小老][{_SURNAMES}]) (?!\w)
              | (?:{SERVICE_ACCOUNTS}) (?!\w) )"""
        ),
    ),
)
_ACCOUNT_FORMS = (
    Form(
        "USER",
        _pattern(
            r"""(?: 微信[号號] [是为:： ]{0,3}
                  | (?:微信[:：是] | 加我?微信) [:： ]{0,2} (?=[a-z-]{1,20}[\d_])
                  | (?<![a-z]) (?:vx|wx|v信) [:： ]{1,2} (?=[a-z_-]{0,20}[a-z]\d{3})
                  | (?=wxid_) )
                (?P<value> [a-z] [a-z0-9_-]{5,27}+ )"""
        ),
    ),
)
_PLATE_FORMS = (
    Form(
        "PLATE",
        _pattern(
            r"""[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼] [a-hj-np-z] [·•. -]?
            (?=(?:[a-z]{0,3}\d){3}) (?: [a-hj-np-z0-9]{5,6} | [a-hj-np-z0-9]{4}[挂学警港澳] ) (?![a-z0-9])"""
        ),
        _is_plate,
    ),
)
_CARD_NUMBER = _pattern(
    rf"{_STARTS} (?<!\d\.) (?! 1[3-9]\d{{9}}\D ) (?: \d{{12,22}} | \d{{3,8}} (?:[ -]\d{{2,13}}){{1,5}} ) {_ENDS}"
)
_PHONE_NUMBER = _pattern(
    rf"""{_STARTS} (?<!\d\.) (?:
        \d{{7,12}} | \(?\d{{2,4}}\)? [ -]? \d{{3,4}} [ -] \d{{3,4}} | \(?\d{{2,4}}[ )-]{{1,2}}\d{{6,8}}
      | \d{{3,4}}[ -]\d{{4}} | \d (?:[ ]\d){{6,11}} ) {_ENDS} (?!\.\d)"""
)
_NUMBER_FORMS = (
    Form("ID", _pattern(rf"{_STARTS} [1-8] (?:[ -]?\d){{16}} [ -]?[\dx] {_ENDS}"), _is_resident_id),
    Form("ID", _pattern(r"(?<![a-z0-9]) [a-z]{1,2} \d{6} [ ]? \([\da]\)")),  # Hong Kong
    Form("ID", _pattern(r"(?<![a-z0-9]) [a-z]{1,2} \d{7,10} (?![a-z0-9])"), _after_cue("ID", 7, 10)),
    Form(
        "CARD",
        _pattern(
            rf"""{_STARTS} (?<!\d\.) (?: \d{{16,19}} | \d{{6}} [ -] \d{{10,13}} | 3[47]\d\d [ -]? \d{{6}} [ -]? \d{{5}}
                | \d{{4}} (?:{_GAP}\d{{4}}){{3}} (?:(?:{_GAP})?\d{{3}})? ) {_ENDS}"""
        ),
        _is_card,
    ),
    Form("CARD", _CARD_NUMBER, _after_cue("CARD", 12, 22)),
    Form("PHONE", _pattern(rf"{_STARTS} (?: 1[3-9]\d{{9}} ){{2,4}} {_ENDS}"), _is_no_document),
    Form(
        "PHONE",
        _pattern(rf"{_STARTS} {_NO_FRACTION} (?: {_CHINA} 0? | 0 )? {_MOBILE} {_ENDS}"),
        _is_mobile,
    ),
    Form(
        "PHONE",
        _pattern(
            rf"""{_STARTS} (?<!\d\.) (?:
                (?=[+(0]) {_CHINA} (?: \(0?{_AREA_CODE}\) | 0?{_AREA_CODE} ) [ .-]{{0,3}} {_LOCAL_NUMBER}
              | 86 [ -] 0?{_AREA_CODE} [ -] {_LOCAL_NUMBER}
              | (?: \(0{_AREA_CODE}\) | 0{_AREA_CODE} ) [ .-]{{0,3}} {_LOCAL_NUMBER}
              # Hong Kong and Macau, and then Taiwan
              | (?: \(\+?85[23]\) | (?:\+|00)85[23] | 85[23](?=[ -]) ) [ -]? [2-9]\d{{3}} [ -]? \d{{4}}
              | (?: \(\+?886\) | (?:\+|00)886 ) [ -]? 0? [2-9] (?:[ -]?\d){{7,8}}
              | 09\d\d [ -]? \d{{3}} [ -]? \d{{3}}
              | (?: \(0[2-8]\)[ ]? | 0[2-8][ -] ) [2-9]\d{{2,3}} [ -]? \d{{4}}
            ) {_ENDS}"""
        ),
        _is_no_document,
    ),
    Form(
        "PHONE",
        _pattern(
            rf"""{_STARTS} (?: \+[1-9]\d{{0,2}} [ -]? (?:\(\d{{1,4}}\)[ ]?)? \d (?:[ -]?\d){{5,11}}
                | (?<!-) (?: \([2-9]\d\d\)[ ]? | [2-9]\d\d- ) [2-9]\d\d - \d{{4}} (?!-\d) ) {_ENDS} (?!\.\d)"""
        ),
        _is_foreign_phone,
    ),
    Form("ID", _pattern(rf"{_STARTS} \d (?:[ -]?\d){{13,16}} [ -]?[\dx] {_ENDS}"), _after_cue("ID", 15, 18)),
    Form("PHONE", _PHONE_NUMBER, _after_cue("PHONE", 7, 12)),
    Form("USER", _pattern(rf"{_STARTS} [1-9]\d{{6,10}} {_ENDS}"), _after_cue("USER", 7, 11)),
)
# Each group is tried only on a text that passes its quick test. Where two forms overlap, the earlier one wins.
_GROUPS = (
    (re.compile(r"[@#]|at[)\]]"), _EMAIL_AND_HANDLE_FORMS),
    (re.compile("[信xX](?:(?<=信)|(?<=[vwVW].))"), _ACCOUNT_FORMS),
    (re.compile(f"{_HAN}[a-zA-Z]"), _PLATE_FORMS),
    (re.compile(r"\d(?:[ ()._*·/~～,，-]{0,3}\d){6}|\d{6}[ ]?\("), _NUMBER_FORMS),
)
_MAY_HOLD_LINK = re.compile(r"[.:](?:(?<=:)//|(?<=[wW]{3}\.)|[a-zA-Z]{2,6}[:/?])")


def find_spans(text: str, column: str) -> list[Span]:
    """Return where the identifiers are in a narrow text, in order."""
    spans = list(_link_parts(text)) if _MAY_HOLD_LINK.search(text) else []
    text = _without(text, spans)
    for quick_test, forms in _GROUPS:
        if not quick_test.search(text):
            continue
        for form in forms:
            if found := list(form.find(text, column)):
                spans += found
                text = _without(text, found)
    return sorted(spans)


def _without(text: str, spans: list[Span]) -> str:
    """Return a text of the same length in which no later form can find these identifiers again."""
    pieces, done = [], 0
    for start, end, _ in spans:
        pieces += [text[done:start], _HIDDEN * (end - start)]
        done = end
    return "".join([*pieces, text[done:]])


def _link_parts(text: str) -> Iterator[Span]:
    """Yield the parts of links that may identify someone. A site's name is not one, and can decide a text's class."""
    for link in _LINK.finditer(text):
        if link["login"]:
            yield *link.span("login"), "USER"
        start, end = link.span("host" if link["host"] else "bare_host")
        if _IP_ADDRESS.fullmatch(text, start, end):
            yield start, end, "IP"
        elif account := _PERSONAL_HOST.match(text, start, end):
            yield *account.span(), "USER"
        if link["path"]:
            yield *link.span("path"), "URL"
