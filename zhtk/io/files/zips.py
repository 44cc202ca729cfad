"""Opens zip files safely, and distinguishes a plain zip file from a workbook, which is also a zip file."""

import io
import zipfile

from zhtk.core.errors import DataError
from zhtk.io.files.source import extension

MAX_UNPACKED_BYTES = 2 << 30
_OFFICE_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}  # any of these shows an office document


def open_zip(content: bytes, source: str) -> zipfile.ZipFile:
    """Open a zip file from its bytes. Refuse a model file, and a zip file that would unpack to too many bytes."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content), metadata_encoding="utf-8")
    except UnicodeDecodeError:  # Chinese Windows writes the members' names in GBK, and does not say so
        archive = zipfile.ZipFile(io.BytesIO(content), metadata_encoding="gb18030")
    if {"manifest.json", "checksum"} <= set(archive.namelist()):
        raise DataError(f"{source}: this is a model file, not rows. Give it with -m")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise DataError(f"{source}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
    archive.filename = source
    return archive


def is_plain_zip(content: bytes, source: str) -> bool:
    """Return whether the content is a zip file of data files, and not a workbook or another office document."""
    try:
        return _OFFICE_MEMBERS.isdisjoint(open_zip(content, source).namelist())
    except zipfile.BadZipFile:
        return extension(source) == ".zip"
