"""A checkpoint is used as it was published: with its own pooling and Dense layer, or as a T5's encoder."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from checkpoints import with_modules
from helpers import topical, write_vectors

import zhtk
from zhtk import DataError
from zhtk.features.encoders.sentences import fetch_embedder

TEXT = "发票丢了怎么办"
ROWS = [{"text": f"{name}怎么{end}", "label": name} for end in "办理开缴" for name in ("发票", "社保")]


def last_layer(folder, auto_class=transformers.AutoModel):
    ids = transformers.AutoTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt").input_ids
    return auto_class.from_pretrained(folder)(input_ids=ids).last_hidden_state[0]


def vector(checkpoint):
    recipe = zhtk.Recipe(f"vectorize --method bert --checkpoint {checkpoint}")
    return recipe.fitted_on_records([{"text": TEXT}])[1].vectors.data[0]


def assert_survives_saving(model):
    model.save("m.zhtk")
    assert zhtk.load("m.zhtk").predict(ROWS, top=2) == model.predict(ROWS, top=2)


@torch.no_grad()
@pytest.mark.parametrize(("dense_size", "normalize"), [(0, False), (0, True), (8, True)])
def test_vectorize_pools_as_the_checkpoint_says(checkpoints, dense_size, normalize):
    dense = with_modules(checkpoints["bert"], "cls_token", dense_size, normalize)
    expected = dense(last_layer("mine")[0])
    assert np.allclose(vector("mine"), expected / expected.norm() if normalize else expected, atol=1e-5)
    assert_survives_saving(zhtk.train(ROWS, "lr", steps="vectorize --method bert --checkpoint mine", holdout=0))


@torch.no_grad()
@pytest.mark.parametrize("dense_size", [8, 32])
def test_semantic_uses_the_dense_layer(checkpoints, dense_size):
    dense = with_modules(checkpoints["bert"], "mean_tokens", dense_size)
    found = fetch_embedder("mine", is_rich=True).embed([TEXT])[0]
    assert np.allclose(found[:dense_size], dense(last_layer("mine").mean(dim=0)), atol=1e-5)
    assert_survives_saving(zhtk.train(ROWS, "semantic", settings={"checkpoint": "mine"}, holdout=0))


def test_a_dense_layer_without_weights_is_refused(checkpoints):
    with_modules(checkpoints["bert"], "mean_tokens", 8)
    Path("mine/2_Dense/model.safetensors").unlink()
    with pytest.raises(zhtk.DataError, match="lacks '2_Dense/model"):
        vector("mine")


def save_with_tokenizer(make_network, source):
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tokenizer.save_pretrained("mine")
    make_network(len(tokenizer)).save_pretrained("mine")


def test_a_t5_is_used_as_an_encoder(checkpoints):
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    save_with_tokenizer(
        lambda size: transformers.T5ForConditionalGeneration(transformers.T5Config(vocab_size=size, **shape)),
        checkpoints["bert"],
    )
    expected = last_layer("mine", transformers.T5EncoderModel).mean(dim=0).detach()
    assert np.allclose(vector("mine"), expected, atol=1e-5)
    assert_survives_saving(zhtk.train(ROWS, "semantic", settings={"checkpoint": "mine"}, holdout=0))
    assert_survives_saving(zhtk.train(ROWS, "bert", settings={"checkpoint": "mine", "epochs": 1}, holdout=0))


def test_a_network_that_needs_a_decoders_input_is_refused_by_name(checkpoints):
    shape = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    save_with_tokenizer(
        lambda size: transformers.PegasusModel(transformers.PegasusConfig(vocab_size=size, **shape)),
        checkpoints["bert"],
    )
    with pytest.raises(zhtk.DataError, match="'pegasus' network is not a text encoder"):
        vector("mine")


@pytest.mark.parametrize(
    ("kind", "settings", "steps"),
    [
        ("semantic", {"checkpoint": "~/bert"}, None),
        ("bert", {"checkpoint": "~/bert", "epochs": 1}, None),
        ("lr", {}, "vectorize --method bert --checkpoint ~/bert"),
        ("lr", {}, "seg --lexicon ~/words.txt | vectorize --method word2vec --vectors ~/words.vec"),
        ("wordvec", {"vectors": "~/words.vec"}, None),
        ("textcnn", {"embeddings": "~/words.vec", "epochs": 1}, "seg"),
        ("rules", {"file": "~/rules.txt"}, None),
    ],
)
def test_a_setting_may_name_the_home_folder(checkpoints, monkeypatch, tmp_path, kind, settings, steps):
    shutil.copytree(checkpoints["bert"], "home/bert")
    write_vectors("home/words.vec", ["发票", "社保"])
    Path("home/words.txt").write_text("发票\n", encoding="utf-8")
    Path("home/rules.txt").write_text("发票 => 发票\n", encoding="utf-8")
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    model = zhtk.train(ROWS + topical(8, 0), kind, settings=settings, steps=steps, holdout=0)
    assert all(path.exists() for path in model.classifier.files_read())


@pytest.mark.parametrize(("name", "cause"), [("~/no-such-folder", "no such folder"), (__file__, "it is a file")])
def test_a_wrong_path_is_not_looked_for_on_the_hub(name, cause):
    with pytest.raises(zhtk.DataError, match=cause):
        zhtk.train(ROWS, "semantic", settings={"checkpoint": name}, holdout=0)


@pytest.mark.parametrize(("damage", "message"), [("vocab.txt", "no vocabulary"), ("model.safetensors", "git lfs pull")])
def test_an_incomplete_checkpoint_is_refused(questions, checkpoints, damage, message):
    import shutil

    shutil.copytree(checkpoints["bert"], "mine")
    Path("mine", damage).unlink()
    if damage.startswith("model"):
        Path("mine", damage).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    with pytest.raises(DataError, match=message):
        zhtk.train(questions, "bert", settings={"checkpoint": "mine"})
