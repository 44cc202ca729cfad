"""Tiny random checkpoints in the layouts that the pretrained kinds are published in."""

import json
import shutil
from pathlib import Path

import safetensors.torch
import torch
import transformers

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
PINYIN_LETTERS = {letter: at for at, letter in enumerate("012345abcdefghijklmnopqrstuvwxyz")}


def make_checkpoint(kind, folder, characters):
    torch.manual_seed(0)
    folder.mkdir()
    words = SPECIAL + sorted(set(characters.lower()) - set(" \n"))
    (folder / "vocab.txt").write_text("\n".join(words) + "\n", encoding="utf-8")
    if kind == "ernie":
        config = transformers.ErnieConfig(vocab_size=len(words), hidden_act="relu", **SHAPE)
        model = transformers.ErnieForMaskedLM(config)
    else:
        config = transformers.BertConfig(vocab_size=len(words), **SHAPE)
        model = (transformers.BertForMaskedLM if kind == "bert" else transformers.BertForPreTraining)(config)
    if kind == "bert":
        model.save_pretrained(folder)
        return folder
    config.save_pretrained(folder)
    weights = dict(model.state_dict())
    if kind == "chinesebert":
        size = SHAPE["hidden_size"]
        shapes = {
            "pinyin_embeddings.embedding.weight": (32, 128),
            "pinyin_embeddings.conv.weight": (size, 128, 2),
            "pinyin_embeddings.conv.bias": (size,),
            "glyph_embeddings.embedding.weight": (len(words), 1728),
            "glyph_map.weight": (size, 1728),
            "glyph_map.bias": (size,),
            "map_fc.weight": (size, 3 * size),
            "map_fc.bias": (size,),
        }
        weights |= {f"bert.embeddings.{name}": 0.1 * torch.randn(shape) for name, shape in shapes.items()}
        weights["bert.embeddings.position_ids"] = torch.arange(512)[None]
        (folder / "config").mkdir()
        (folder / "config" / "pinyin_map.json").write_text(json.dumps({"char2idx": PINYIN_LETTERS}))
        (folder / "config" / "pinyin2tensor.json").write_text(json.dumps({"de": [9, 10, 5, 0, 0, 0, 0, 0]}))
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


def with_modules(source, pooling, dense_size=0, normalize=False):
    """Copy a checkpoint to the folder `mine`, in the layout of sentence-transformers. Return its Dense layer."""
    shutil.copytree(source, "mine")
    kinds = ["Transformer", "Pooling"]
    configs = {"1_Pooling": {f"pooling_mode_{pooling}": True}}
    if dense_size:
        kinds.append("Dense")
        activation = "torch.nn.modules.activation.Tanh"
        configs["2_Dense"] = {"in_features": 32, "out_features": dense_size, "activation_function": activation}
    if normalize:
        kinds.append("Normalize")
    modules = [
        {"path": f"{at}_{kind}", "type": f"sentence_transformers.models.{kind}"} for at, kind in enumerate(kinds)
    ]
    Path("mine/modules.json").write_text(json.dumps(modules))
    for folder, config in configs.items():
        Path("mine", folder).mkdir()
        Path("mine", folder, "config.json").write_text(json.dumps(config))
    if not dense_size:
        return torch.nn.Identity()
    linear = torch.nn.Linear(32, dense_size)
    safetensors.torch.save_file(linear.state_dict(prefix="linear."), "mine/2_Dense/model.safetensors")
    return torch.nn.Sequential(linear, torch.nn.Tanh())
