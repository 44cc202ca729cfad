"""What a model file records about itself."""

import zhtk


def test_a_model_names_the_libraries_that_decide_its_tokens(model_file):
    assert {"rjieba", "opencc"} <= zhtk.load(model_file).manifest()["versions"].keys()
