"""A model file that was edited, and given a new checksum, is refused by name."""

import copy

import numpy as np
import pytest
from helpers import ROOT

import zhtk
from zhtk.core.arrays import pack_json, unpack_json
from zhtk.io.model_file import archive as file

CLASSICAL = "linear fasttext lr nb knn rf sgnb rules ensemble many-steps many-classes multi-label word2vec"
NAMES = [*CLASSICAL.split(), "textcnn", "bert"]
SINCE_FORMAT_2 = ["wordvec", "semantic"]


def saved(version, name):
    """Return the file's own contents, with its own format number."""
    return file.read(str(ROOT / "tests" / "models" / str(version) / f"{name}.zhtk"))


def is_refused(contents):
    file.write("bad.zhtk", contents)
    try:
        zhtk.load("bad.zhtk").predict("你好，发票丢了怎么办")
    except zhtk.DataError as error:
        return "damaged" in str(error)
    return False


def array_edits(array):
    yield "missing", None
    yield "shorter", array[:-1]
    yield "with another axis", array[None]
    if array.dtype.kind == "f":
        yield "not numbers", np.full_like(array, np.nan)
        yield "infinite", np.full_like(array, np.inf)


def accepted_edits(contents, keys):
    accepted = []
    for key in keys:
        for edit, array in array_edits(contents.arrays[key]):
            arrays = {other: found for other, found in (contents.arrays | {key: array}).items() if found is not None}
            if not is_refused(contents._replace(arrays=arrays)):
                accepted.append((key, edit))
    return accepted


@pytest.mark.parametrize(
    ("version", "name"), [*((1, name) for name in NAMES), *((2, name) for name in NAMES + SINCE_FORMAT_2)]
)
def test_edited_arrays(version, name):
    contents = saved(version, name)
    assert contents.manifest["format"] == version and not is_refused(contents)
    # Fewer fingerprints are still fingerprints.
    keys = [key for key in contents.arrays if not key.startswith(("seen.", "trained_on"))]
    encoder_keys = sorted(key for key in keys if ".body." in key)
    accepted = accepted_edits(contents, [key for key in keys if key not in encoder_keys[3:]])
    # Fewer trees are still a forest.
    assert accepted == [("classifier.roots", "shorter")] * (name == "rf")


@pytest.mark.parametrize(
    "edit", [{"method": "other"}, {"has_middle": False}, {"after": []}, {"mask": -1}, {"dense": [[32]]}, {"other": 1}]
)
def test_an_edited_pooling(edit):
    contents, key = saved(2, "semantic"), "classifier.encoder.pooling"
    pooling = pack_json(unpack_json(contents.arrays[key]) | edit)
    assert is_refused(contents._replace(arrays=contents.arrays | {key: pooling}))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *(
            (key, value)
            for key in ("labels", "recipe", "calibration", "training", "fields")
            for value in (None, 7, "x")
        ),
        *(("labels", value) for value in (["a", "b"], ["a", "b", "c", "d"], ["a", "a", "b"], [{}, 1, 2])),
        *(("calibration.sharpness", value) for value in (-1, 0, "1", 1e300)),
        *(("parameters", value) for value in ([], {"char_ngrams": 1}, {"C": "x"}, {"unknown": 1})),
        ("own_fields", ["label"]),
        ("labelling", "other"),
        ("training.valid", {"rows": 1}),
        ("seen_divisors", [0]),
        ("recipe", [{"step": "stop", "options": {"lexicon": ["gone@0123456789ab"]}}]),
        ("recipe", [{"step": "stop", "options": {"lexicon": 5}}]),
        ("recipe", [{"step": "rare", "options": {}}]),
        ("format", "2"),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_an_edited_manifest(version, path, value):
    if version == 1 and path in ("labelling", "seen_divisors"):
        pytest.skip("format 1 has no such field")
    contents = saved(version, "linear")
    part = manifest = copy.deepcopy(contents.manifest)
    *parents, key = path.split(".")
    for parent in parents:
        part = part[parent]
    part[key] = value
    assert is_refused(contents._replace(manifest=manifest))
