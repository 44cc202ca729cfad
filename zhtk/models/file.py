"""The model file: a zip of a JSON manifest, lexicons and safetensors weights. Nothing in it can run."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError

from zhtk.arrays import Array
from zhtk.errors import DataError, UsageError
from zhtk.io.atomic import replacing

FORMAT = 1
MAX_UNPACKED_BYTES = 8 << 30
_MAX_TEXT_BYTES = 256 << 20
_MANIFEST, _WEIGHTS, _CHECKSUM = "manifest.json", "weights.safetensors", "checksum"


class Contents(NamedTuple):
    manifest: dict[str, Any]
    lexicons: dict[str, str]  # content by digest
    arrays: dict[str, Array]


def write(path: str, contents: Contents) -> None:
    members = {
        _MANIFEST: orjson.dumps({"format": FORMAT} | contents.manifest, option=orjson.OPT_INDENT_2),
        **{f"lexicons/{digest}.json": content.encode() for digest, content in contents.lexicons.items()},
        _WEIGHTS: safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in contents.arrays.items()}),
    }
    # Stored, not deflated: weights barely shrink, and every prediction would pay to unpack them.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        archive.writestr(zipfile.ZipInfo(_CHECKSUM), _checksum(archive))


@contextmanager
def reading(path: str) -> Iterator[Contents]:
    """The file's contents. If they turn out not to fit together, the file is refused by name."""
    if not os.path.isfile(path):
        raise DataError(f"cannot read the model {path}: no such file")
    try:
        yield _read(path)
    except PermissionError as error:
        raise DataError(f"cannot read the model {path}: {error.strerror}") from None
    except (
        *(OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError, SafetensorError),
        *(LookupError, ValueError, TypeError, AttributeError, UsageError),
    ) as error:
        raise DataError(f"{path} is not a zhtk model, or it is cut short or damaged ({error})") from None


def _read(path: str) -> Contents:
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if _MANIFEST not in sizes:
            raise ValueError(f"it has no {_MANIFEST}")
        if (
            sizes.get(_WEIGHTS, 0) > MAX_UNPACKED_BYTES
            or sum(sizes.values()) - sizes.get(_WEIGHTS, 0) > _MAX_TEXT_BYTES
        ):
            raise DataError(f"{path} unpacks to more than the limit for a model file")
        manifest = orjson.loads(archive.read(_MANIFEST))
        if manifest["format"] > FORMAT:
            raise DataError(
                f"{path} has model format {manifest['format']}, and this zhtk reads up to {FORMAT}. Upgrade zhtk"
            )
        if archive.read(_CHECKSUM) != _checksum(archive):
            raise ValueError("it was changed after it was saved")
        lexicons = {
            name.removeprefix("lexicons/").removesuffix(".json"): archive.read(name).decode()
            for name in sizes
            if name.startswith("lexicons/") and name.endswith(".json")
        }
        return Contents(manifest, lexicons, safetensors.numpy.load(archive.read(_WEIGHTS)))


def _checksum(archive: zipfile.ZipFile) -> bytes:
    """Ties the members together. zipfile checks each against its CRC as it reads."""
    members = sorted(
        (member.filename, member.file_size, member.CRC)
        for member in archive.infolist()
        if member.filename != _CHECKSUM and not member.is_dir()
    )
    return sha256(orjson.dumps(members)).hexdigest().encode()
