"""Older model files are converted as they are loaded."""

from helpers import ROOT

import zhtk
from zhtk.io.model_file import archive

OLD_LINEAR = ROOT / "tests" / "models" / "1" / "linear.zhtk"


def test_a_linear_model_that_was_fitted_on_presence_ignores_repeats():
    model = zhtk.load(OLD_LINEAR)
    three_times, ten_times = model.predict(["发票，" * 3, "发票，" * 10], top=3)
    assert three_times["top"] == ten_times["top"]


def test_squares_are_also_converted_in_format_2():
    model = zhtk.load(OLD_LINEAR)
    model.save("new.zhtk")
    contents = archive.read("new.zhtk")
    del contents.arrays["classifier.weights"], contents.arrays["classifier.ignores_repeats"]
    contents.arrays["classifier.squares"] = archive.read(str(OLD_LINEAR)).arrays["classifier.squares"]
    archive.write("squares.zhtk", contents._replace(manifest=contents.manifest | {"format": 2}))
    text = "发票丢了，发票怎么补"
    assert zhtk.load("squares.zhtk").predict(text, top=3) == model.predict(text, top=3)
