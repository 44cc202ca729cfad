"""Converts a request's body to UTF-8, from the charset that its headers declare."""

import codecs
import re
from contextlib import suppress
from email.message import Message

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from zhtk.core.errors import DataError, excerpt
from zhtk.core.han import COMMON_HAN

_GZIP_START = b"\x1f\x8b"
_HAN = re.compile(f"[{COMMON_HAN}]")
# Python's name for each charset that a caller may declare, and the codec that reads it.
_CODECS = {
    "utf-8": "utf-8",
    # These two charsets cannot encode Chinese. Some clients declare them by default, whatever the body is.
    "ascii": "utf-8",
    "iso8859-1": "utf-8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "gb18030": "gb18030",
    "big5": "cp950",
    "cp950": "cp950",
    "big5hkscs": "big5hkscs",
    "utf-16": "utf-16",
    "utf-16-le": "utf-16-le",
    "utf-16-be": "utf-16-be",
}


def as_utf8(body: bytes, headers: Headers) -> bytes:
    """Return the body in UTF-8, with no byte order mark. A compressed body or an unknown charset gets a 415."""
    _refuse_compression(body, headers)
    if body.startswith(codecs.BOM_UTF8):
        charset = "UTF-8"
    elif body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "UTF-16"
    else:
        charset = _declared_charset(headers) or "UTF-8"
    codec = _codec_for(charset)
    if codec != "utf-8" and _is_chinese_in_utf8(body):
        raise DataError(f"Content-Type says charset={charset}, but the body is UTF-8. Say charset=utf-8")
    try:
        return body.decode(codec).removeprefix("\ufeff").encode()
    except UnicodeDecodeError:
        expected = "UTF-8" if codec == "utf-8" else charset
        raise DataError(
            f"the body is not {expected}. Send UTF-8, or name its charset, as in: "
            "Content-Type: application/json; charset=gbk"
        ) from None


def _refuse_compression(body: bytes, headers: Headers) -> None:
    compression = "gzip" if body.startswith(_GZIP_START) else headers.get("content-encoding", "").strip().lower()
    if compression not in ("", "identity") and not _names_a_charset(compression):
        message = f"the body is compressed with '{excerpt(compression)}'. Send it uncompressed"
        raise HTTPException(415, message, {"Accept-Encoding": "identity"})


def _names_a_charset(content_encoding: str) -> bool:
    """Return whether this is the `Content-Encoding: UTF-8` that Java programs often send by mistake."""
    return content_encoding in ("utf-8", "utf8")


def _declared_charset(headers: Headers) -> str | None:
    """Return the charset in the Content-Type header, or None if it names none."""
    content_type = headers.get("content-type", "")
    if "charset" not in content_type.lower():
        return None
    message = Message()
    message["Content-Type"] = content_type
    return message.get_content_charset()


def _codec_for(charset: str) -> str:
    """Return the Python codec that reads a charset. An unsupported charset gets a 415."""
    with suppress(LookupError, ValueError):
        return _CODECS[codecs.lookup(charset).name]
    raise HTTPException(415, f"the charset '{excerpt(charset)}' is not supported. Send UTF-8, UTF-16, GBK or Big5")


def _is_chinese_in_utf8(body: bytes) -> bool:
    """Return whether the body is valid UTF-8 and has a Han character. Text in another charset rarely is."""
    try:
        return bool(_HAN.search(body.decode()))
    except UnicodeDecodeError:
        return False
