"""The model file: a zip of a JSON manifest, lexicons and safetensors weights. Nothing in it can run."""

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
from zhtk.io.files.input_guard import protect
from zhtk.io.model_file import state
from zhtk.io.output_file import replacing_output

FORMAT = 2
_FIRST_NAME_AT = 30  # in a zip, even one that is cut short
_MAX_TEXT_BYTES = 256 << 20
_CHECKSUM_BYTES = 64
_MANIFEST, _WEIGHTS, _CHECKSUM = "manifest.json", "weights.safetensors", "checksum"


class Contents(NamedTuple):
    manifest: dict[str, Any]
    lexicons: dict[str, str]  # content by digest
    arrays: dict[str, Array]


def check_destination(path: str) -> None:
    """A model replaces only a model, so that a slip of -o cannot cost anyone their rows."""
    check_writable(path)
    if os.path.isfile(path) and not is_stream(path):
        with suppress(OSError), open(path, "rb") as file:
            start = file.read(_FIRST_NAME_AT + len(_MANIFEST))
            if not start or start[_FIRST_NAME_AT:] == _MANIFEST.encode() or _has_manifest(path):
                return
        raise UsageError(f"{path} exists and is not a model, so it is left as it is. Choose another name")


def _has_manifest(path: str) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {_MANIFEST, _WEIGHTS} <= set(archive.namelist())
    return False


def write(path: str, contents: Contents) -> None:
    check_destination(path)
    advice = "Nothing was saved. Use a smaller kind or checkpoint, or fewer features"
    # First by the arrays' sizes, as packing them takes as much memory again.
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
    # Stored, not deflated: weights barely shrink, and every prediction would pay to unpack them.
    with replacing_output(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        archive.writestr(zipfile.ZipInfo(_CHECKSUM), _checksum(archive))


def read(path: str) -> Contents:
    if not os.path.isfile(path):
        raise DataError(f"cannot read the model {path}: no such file")
    protect(path)
    try:
        return _read(path)
    except PermissionError as error:
        raise DataError(f"cannot read the model {path}: {error.strerror}") from None
    except (
        *(OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError),  # zipfile's, for what it cannot unpack
        *(UnicodeError, orjson.JSONDecodeError, DamagedModelError),
    ) as error:
        raise damaged(path, error) from None


def damaged(path: str, cause: Exception) -> DataError:
    return DataError(f"{path} is not a zhtk model, or it is cut short or damaged ({cause})")


def _read(path: str) -> Contents:
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if _MANIFEST not in sizes:
            raise DamagedModelError(f"it has no {_MANIFEST}")
        if (
            sizes.get(_WEIGHTS, 0) > state.MAX_WEIGHT_BYTES
            or sum(sizes.values()) - sizes.get(_WEIGHTS, 0) > _MAX_TEXT_BYTES
        ):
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
    except (SafetensorError, KeyError, TypeError) as error:  # the last two for types that NumPy lacks
        raise DamagedModelError(f"its weights cannot be read: {error}") from None


def _checksum(archive: zipfile.ZipFile) -> bytes:
    """Ties the members together. zipfile checks each against its CRC as it reads."""
    members = sorted(
        (member.filename, member.file_size, member.CRC)
        for member in archive.infolist()
        if member.filename != _CHECKSUM and not member.is_dir()
    )
    return sha256(orjson.dumps(members)).hexdigest().encode()
