"""Measures the macro-F1 and speed of the neural networks and BERT.

Arguments choose the parts to run: networks bert speed bert-speed.
"""

import json

from harness import PEERS, data, header, macro_f1, records, row, run_parts, seconds, sh, written

# The best of Zhang et al.'s eight recipes on THUCNews.
ZHANG = {
    "fasttext-mlp": 92.13,
    "textcnn": "",
    "textrnn": "",
    "textrnn-att": "",
    "rcnn": "",
    "dpcnn": "",
    "transformer": 81.62,
    "wcam": 91.76,
    "concat": 91.03,
    "cnn-bilstm-att": 91.13,
    "syntax-gcn": 90.73,
    "capsule": "",
}


def trained(kind: str, name: str, rows: int | None = None) -> tuple[float, str]:
    """Train a kind of model on a data set, and return its macro-F1 and the training seconds as text."""
    time = seconds(f"zhtk train {data(name, rows=rows)} --model {kind} --holdout 0 -o m.zhtk")
    return macro_f1("m.zhtk", data(name, "test")), f"{time:.0f}"


def networks() -> None:
    header("kind", "macro-F1", "training, s", "Zhang et al.'s best")
    for kind, paper in ZHANG.items():
        row(f"`{kind}`", *trained(kind, "thucnews"), paper)
    row("`textcnn` on smp2017", *trained("textcnn", "smp2017"), "")


def bert() -> None:
    header("`bert` on", "macro-F1", "training, s")
    for name in "smp2017", "kuake_qic":
        row(name, *trained("bert", name))
    row("thucnews, first 10,000 rows, 2 epochs", *trained("bert --set epochs=2", "thucnews", 10_000))


def _race(kind: str, command: str) -> None:
    """Run a peer script that times both zhtk and itself, and print its figures as a row."""
    our_fit, their_fit, our_predict, their_predict, ours, theirs = json.loads(sh(command).splitlines()[-1])
    times = (
        f"{one:.1f} / {other:.1f} = {other / one:.1f}x"
        for one, other in [(our_fit, their_fit), (our_predict, their_predict)]
    )
    row(f"`{kind}`", *times, f"{ours:.2f} / {theirs:.2f}")


def speed() -> None:
    header("zhtk / a plain loop", "training, s", "prediction, s", "macro-F1")
    for kind in "textcnn", "textrnn", "transformer", "fasttext-mlp", "cnn-bilstm-att", "capsule":
        _race(
            kind, f"python {PEERS / 'torch_loop.py'} {kind} {data('thucnews', rows=10_000)} {data('thucnews', 'test')}"
        )


def bert_speed() -> None:
    header("zhtk / `Trainer`", "training, s", "prediction, s", "macro-F1")
    files = f"{data('thucnews', rows=320)} {written(records(data('thucnews', 'test'))[::10])}"
    _race("bert", f"python {PEERS / 'transformers_trainer.py'} {files}")


if __name__ == "__main__":
    run_parts([networks, bert, speed, bert_speed])
