"""A model that would be too large to open is refused: before training where its size is known, else before saving."""

from pathlib import Path

import pytest
import transformers

import zhtk
from zhtk.io.model_file import archive as file
from zhtk.io.model_file import state


@pytest.mark.parametrize("kind", ["bert", "semantic"])
def test_a_large_checkpoint_is_refused_by_its_configuration_alone(questions, kind):
    config = transformers.BertConfig(hidden_size=4096, num_attention_heads=32, intermediate_size=16384)
    config.save_pretrained("large")
    with pytest.raises(zhtk.UsageError, match=r"'large'.* would take 9\.5 GiB.* 8 GiB at most"):
        zhtk.train(questions, kind, settings={"checkpoint": "large"})


@pytest.mark.parametrize("kind", ["lr", "textcnn"])
def test_too_many_weights_are_refused_before_training(questions, monkeypatch, kind):
    monkeypatch.setattr(state, "MAX_WEIGHT_BYTES", 10_000)
    with pytest.raises(zhtk.UsageError, match="a model file can hold"):
        zhtk.train(questions, kind)


@pytest.mark.parametrize(("module", "limit"), [(state, "MAX_WEIGHT_BYTES"), (file, "_MAX_TEXT_BYTES")])
def test_a_model_that_could_not_be_opened_is_not_saved(model_file, monkeypatch, module, limit):
    model = zhtk.load(model_file)
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(zhtk.UsageError, match="Nothing was saved"):
        model.save("m.zhtk")
    assert not Path("m.zhtk").exists()
