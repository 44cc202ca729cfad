"""Reads and writes the model file: a zip of a JSON manifest, lexicons and safetensors weights. It contains no code."""

import os
import zipfile
import zlib
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError

from zhtk.core.arrays import Array
from zhtk.core.errors import DamagedModelError, DataError, UsageError
from zhtk.io.files.atomic import check_writable, is_stream
from zhtk.io.files.input_guard import protect_input
from zhtk.io.model_file import state
from zhtk.io.output_file import open_output_file

FORMAT = 3  # the version of the file format that is written. models/migration.py converts older ones
_FIRST_NAME_OFFSET = 30  # where the first member's name starts in a zip, even if the zip is truncated
_MAX_TEXT_BYTES = 256 << 20  # the limit for all members except the weights
_CHECKSUM_BYTES = 64  # a SHA-256 digest in hexadecimal
_MANIFEST, _WEIGHTS, _CHECKSUM = "manifest.json", "weights.safetensors", "checksum"
_UNZIP_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError)  # what zipfile raises for bad files


class Contents(NamedTuple):
    """Holds the manifest, the lexicons and the arrays of a model file."""

    manifest: dict[str, Any]
    lexicons: dict[str, str]  # each lexicon's content, by its digest
    arrays: dict[str, Array]


def check_destination(path: str) -> None:
    """Raise an error unless a model can be saved at this path.

    A model may replace only another model or an empty file, so that a mistake with -o cannot destroy anyone's data.
    """
    check_writable(path)
    if os.path.isfile(path) and not is_stream(path):
        with suppress(OSError), open(path, "rb") as file:
            start = file.read(_FIRST_NAME_OFFSET + len(_MANIFEST))
            if not start or start[_FIRST_NAME_OFFSET:] == _MANIFEST.encode() or _has_manifest(path):
                return
        raise UsageError(f"{path} exists and is not a model, so it is left as it is. Choose another name")


def _has_manifest(path: str) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {_MANIFEST, _WEIGHTS} <= set(archive.namelist())
    return False


def write(path: str, contents: Contents) -> None:
    """Write a model file. Nothing is saved if the model is too large to be opened again."""
    check_destination(path)
    advice = "Nothing was saved. Use a smaller kind or checkpoint, or fewer features"
    # Check the size before packing the arrays too, as packing doubles the memory in use.
    state.check_model_size(sum(array.nbytes for array in contents.arrays.values()), "this model", advice)
    members = {
        _MANIFEST: orjson.dumps({"format": FORMAT} | contents.manifest, option=orjson.OPT_INDENT_2),
        **{f"lexicons/{digest}.json": content.encode() for digest, content in contents.lexicons.items()},
        _WEIGHTS: safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in contents.arrays.items()}),
    }
    state.check_model_size(len(members[_WEIGHTS]), "this model", advice)
    if sum(len(content) for name, content in members.items() if name != _WEIGHTS) + _CHECKSUM_BYTES > _MAX_TEXT_BYTES:
        raise UsageError(
            f"this model's lexicons and labels take more than the {_MAX_TEXT_BYTES >> 20} MiB that a model file "
            "can hold. Nothing was saved. Use smaller lexicons"
        )
    # The zip is not compressed. Weights barely shrink, and unpacking them would slow every load.
    with open_output_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        archive.writestr(zipfile.ZipInfo(_CHECKSUM), _checksum(archive))


def read(path: str) -> Contents:
    """Return the contents of a model file, or raise `DataError` if it is missing, damaged or too new."""
    if not os.path.isfile(path):
        raise DataError(f"cannot read the model {path}: no such file")
    protect_input(path)
    try:
        return _read(path)
    except PermissionError as error:
        raise DataError(f"cannot read the model {path}: {error.strerror}") from None
    except (*_UNZIP_ERRORS, UnicodeError, orjson.JSONDecodeError, DamagedModelError) as error:
        raise damaged(path, error) from None


def damaged(path: str, cause: Exception) -> DataError:
    """Return the error to raise for a model file that cannot be used."""
    return DataError(f"{path} is not a zhtk model, or it is cut short or damaged ({cause})")


def _read(path: str) -> Contents:
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if _MANIFEST not in sizes:
            raise DamagedModelError(f"it has no {_MANIFEST}")
        weight_bytes = sizes.get(_WEIGHTS, 0)
        if weight_bytes > state.MAX_WEIGHT_BYTES or sum(sizes.values()) - weight_bytes > _MAX_TEXT_BYTES:
            raise DataError(f"{path} unpacks to more than the limit for a model file")
        manifest = orjson.loads(archive.read(_MANIFEST))
        if not isinstance(manifest, dict) or type(manifest.get("format")) is not int or manifest["format"] < 1:
            raise DamagedModelError("it names no format")
        if manifest["format"] > FORMAT:
            raise DataError(
                f"{path} has model format {manifest['format']}, and this zhtk reads up to {FORMAT}. Upgrade zhtk"
            )
        if not {_CHECKSUM, _WEIGHTS} <= sizes.keys() or archive.read(_CHECKSUM) != _checksum(archive):
            raise DamagedModelError("it was changed after it was saved")
        lexicons = {
            name.removeprefix("lexicons/").removesuffix(".json"): archive.read(name).decode()
            for name in sizes
            if name.startswith("lexicons/") and name.endswith(".json")
        }
        weights = archive.read(_WEIGHTS)
    try:
        return Contents(manifest, lexicons, safetensors.numpy.load(weights))
    except (SafetensorError, KeyError, TypeError) as error:  # the last two come from types that NumPy lacks
        raise DamagedModelError(f"its weights cannot be read: {error}") from None


def _checksum(archive: zipfile.ZipFile) -> bytes:
    """Return a digest of each member's name, size and CRC, which shows whether any member was replaced.

    zipfile itself checks each member's content against its CRC as it reads.
    """
    members = sorted(
        (member.filename, member.file_size, member.CRC)
        for member in archive.infolist()
        if member.filename != _CHECKSUM and not member.is_dir()
    )
    return sha256(orjson.dumps(members)).hexdigest().encode()
