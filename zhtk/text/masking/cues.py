"""Lists the cues: words such as 电话 that show that a bare number or name is an identifier."""

import re

# For each type of identifier, a pattern of its cues. They count in a text, and in the name of a column.
CUE_WORDS = {
    "PHONE": "电话|電話|座机|座機|固话|市话|市話|传真|傳真|手机|手機|致电|致電|回电|回電|来电|來電|联系方式"
    "|联络方式|聯絡方式|联系号码|手提|主叫|被叫|phone|mobile|(?<![a-z])(?:tel|fax|whatsapp)(?![a-z])",
    "ID": "身份证|身份證|身分证|身分證|证件|證件|护照|護照|通行证|通行證|台胞证|驾驶证|驾照|passport|id[ _]?card",
    "CARD": "卡号|卡號|银行卡|銀行卡|信用卡|储蓄卡|借记卡|社保卡|账号|帐号|賬號|帳號|账户|帐户|帳戶"
    "|(?<![a-z])card(?![a-z])",
    "USER": "(?<![a-z])qq(?![a-z])|扣扣|微信号|微信號|wechat",
}
# The usual names of the accounts that people write to, after an @.
SERVICE_ACCOUNTS = "(?:在线|人工)?客服|小助手|管理员|所有人"
# A date or a range of years: 20240105, 2024-1-5 or 2023-2024.
_DATE = re.compile(
    r"""(?:19|20)\d\d (?: (?:0[1-9]|1[0-2]) (?:0[1-9]|[12]\d|3[01]) | [ .-]\d\d?[ .-]\d\d? | [ .-](?:19|20)\d\d )""",
    re.VERBOSE,
)


def is_date(text: str) -> bool:
    """Return whether the text is a date, or a range of years."""
    return bool(_DATE.fullmatch(text))
