"""A grid's reports, with long recipes and on a phone."""

from pathlib import Path

import pytest
from browsing import needs_browser, open_browser, page_overflow

from zhtk.report.grid_comparison import Comparison
from zhtk.report.grid_formats import render
from zhtk.report.language import translator

SHARED = "norm | mask | lower | seg --lexicon terms_of_the_municipal_hotline.txt"
LONG_STEP = "stop --lexicon the_stop_words_that_the_second_floor_office_agreed_on_in_"
ENDINGS = ["march.txt", "april.txt"]


def compare(recipes):
    rows = [
        {
            "steps": steps,
            "model": kind,
            "baseline": at == 0,
            "macro_f1": 0.8 + at / 100,
            "delta": at / 100,
            "delta_ci": [-0.01, 0.04],
            "train_seconds": 1 + at,
        }
        for kind in ("svm", "nb", "linear")
        for at, steps in enumerate(recipes)
    ]
    return Comparison(rows, translator("en"))


@pytest.fixture
def comparison():
    return compare([SHARED, *(f"{SHARED} | {LONG_STEP}{ending}" for ending in ENDINGS)])


def test_labels_show_the_part_that_differs(comparison):
    assert comparison.recipes == [SHARED, *(f"… | {LONG_STEP}{ending}" for ending in ENDINGS)]
    assert any(SHARED in sentence for sentence in comparison.description())
    figure = render(comparison, "svg").decode()
    assert all(figure.count(ending) == 4 for ending in ENDINGS)  # in the heat map, and in each kind's change


def test_two_lexicons_of_one_name_are_told_apart():
    recipes = [f"stop --lexicon words.txt@{digit * 12}" for digit in "ab"]
    assert compare(recipes).recipes == recipes
    assert compare(["", recipes[0]]).recipes == ["no steps", "stop --lexicon words.txt"]


SMALLEST_TEXT = """
const scale = (element) => {
  const { a, b } = element.getScreenCTM?.() ?? { a: 1, b: 0 };
  return Math.hypot(a, b);
};
const texts = [...document.querySelectorAll("text, th, td, span, p")];
return Math.min(...texts.map((element) => parseFloat(getComputedStyle(element).fontSize) * scale(element)));
"""


@pytest.mark.slow
@needs_browser
def test_the_page_is_legible_on_a_phone(comparison):
    Path("grid.html").write_bytes(render(comparison, "html"))
    with open_browser() as browser:
        browser.get(Path("grid.html").absolute().as_uri())
        assert browser.execute_script(SMALLEST_TEXT) >= 10 and page_overflow(browser) == 0
        scores = browser.find_element("css selector", ".scores").rect
        assert scores["x"] + scores["width"] <= 360
