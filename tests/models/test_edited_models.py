"""A model file that was edited, and given a new checksum, is refused by name."""

import copy

import numpy as np
import pytest
from helpers import ROOT

import zhtk
from zhtk.models import file

CLASSICAL = "linear fasttext lr nb knn rf sgnb rules ensemble many-steps many-classes multi-label word2vec"


def saved(name):
    zhtk.load(ROOT / "tests" / "models" / "1" / f"{name}.zhtk").save("good.zhtk")
    return file.read("good.zhtk")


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


@pytest.mark.parametrize("name", [*CLASSICAL.split(), "textcnn", "bert"])
def test_edited_arrays(name):
    contents = saved(name)
    assert not is_refused(contents)
    accepted = []
    keys = [key for key in contents.arrays if not key.startswith("seen.")]
    for key in keys[:12] if name == "bert" else keys:
        for edit, array in array_edits(contents.arrays[key]):
            arrays = {other: found for other, found in (contents.arrays | {key: array}).items() if found is not None}
            if not is_refused(contents._replace(arrays=arrays)):
                accepted.append((key, edit))
    # Fewer trees are still a forest.
    assert accepted == [("classifier.roots", "shorter")] * (name == "rf")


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
def test_an_edited_manifest(path, value):
    contents = saved("linear")
    part = manifest = copy.deepcopy(contents.manifest)
    *parents, key = path.split(".")
    for parent in parents:
        part = part[parent]
    part[key] = value
    assert is_refused(contents._replace(manifest=manifest))
