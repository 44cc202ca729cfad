"""Times `grid` against a scikit-learn script, and repeats the experiments of Zhang et al., Fearn et al. and Panda.

Arguments choose the parts to run: speed zhang fearn panda tune.
"""

import json
from statistics import mean

import numpy as np
from harness import (
    CHINESE,
    DATA,
    PEERS,
    WORK,
    data,
    header,
    macro_f1,
    race,
    records,
    row,
    run_parts,
    sh,
    speed_header,
    speed_row,
)
from sklearn.metrics import f1_score

# Zhang et al.'s tables 6 and 7, from None to Pre_7. They have no DPCNN on THUCNews.
ZHANG = {
    "thucnews": {
        "lr": (88.00, 88.01, 88.99, 88.03, 87.71, 87.79, 86.92, 88.78),
        "svm": (88.20, 88.31, 87.90, 86.22, 87.12, 89.10, 89.37, 88.32),
        "nb": (88.22, 89.31, 88.20, 88.22, 88.12, 89.10, 88.37, 89.24),
        "fasttext-mlp": (91.83, 88.77, 91.91, 91.87, 89.97, 91.88, 89.43, 92.13),
        "transformer": (81.15, 79.37, 81.62, 78.64, 74.24, 74.09, 77.00, 74.24),
    },
    "tax": {
        "lr": (89.03, 89.57, 91.00, 90.27, 89.90, 88.98, 88.99, 90.90),
        "svm": (89.30, 87.28, 87.76, 88.02, 88.78, 88.89, 89.32, 89.31),
        "nb": (87.42, 88.70, 88.60, 88.56, 87.95, 87.74, 88.11, 88.43),
        "fasttext-mlp": (88.76, 89.26, 89.65, 88.88, 88.16, 88.97, 89.53, 89.88),
        "transformer": (83.27, 84.41, 85.59, 83.57, 84.20, 83.06, 83.17, 84.30),
        "dpcnn": (86.99, 86.07, 87.70, 90.27, 85.04, 85.38, 87.88, 87.81),
    },
}
# Fearn et al.'s table 1: vocabulary, training time, prediction time and accuracy, in percent of the baseline.
FEARN = {
    "stop": (99.8, 69.5, 79.0, 97.4),
    "rare": (1.0, 80.6, 70.3, 99.3),
    "seg": (24.6, 93.7, 80.3, 100.6),
    "spell": (57.8, 95.1, 89.7, 99.4),
    "hash": (10.1, 97.1, 75.7, 99.2),
    "nopunct": (61.9, 97.5, 89.5, 100.7),
    "stem": (81.7, 97.8, 95.0, 99.8),
    "lower": (88.7, 101.7, 100.1, 99.1),
    "nrem": (96.2, 101.7, 100.7, 99.7),
    "lemma": (98.1, 102.2, 101.5, 100.3),
    "stop+rare": (0.9, 46.5, 44.5, 99.8),
    "nopunct+rare": (0.9, 82.6, 70.2, 101.0),
    "spell+seg+rare": (0.9, 89.6, 88.4, 101.8),
    "spell+seg+nrem+stop": (14.1, 54.2, 50.9, 97.6),
    "spell+seg+nrem+stop+rare": (0.8, 44.6, 56.8, 95.4),
}
# Panda's table 3: SGNB and DMNBText.
PANDA = {
    "reuters_c50": (85.92, 83.84),
    "review_polarity": (83.1, 80.8),
    "arabic_tweets": (83.9, 69.5),
    "uci_sentences": (69.39, 94.89),
    "newsgroups": (89.95, 57.0),
}
RATIOS = ("vocab", "train_seconds", "test_seconds", "accuracy")


def grid(options: str) -> list[dict]:
    """Run `zhtk grid` with these options, and return its result rows."""
    return [json.loads(line) for line in sh(f"zhtk grid --fresh {options}").splitlines()]


def speed() -> None:
    rows = data("thucnews", rows=20_000)
    sh(f"zhtk lexicon show general > stop.txt; zhtk grid {data('tax')} --steps '' --model lr,svm")
    times = race(
        f"zhtk grid {rows} --vary seg --vary stop --vary desym --model lr,svm,nb --fresh",
        f"python {PEERS / 'sklearn_grid.py'} {rows} stop.txt",
        repeats=1,
    )
    speed_header()
    speed_row("8 recipes × `lr,svm,nb` × 5 folds, 20,000 titles", "jieba and scikit-learn, `n_jobs=2`", *times)


def zhang() -> None:
    """Repeat Zhang et al.'s experiment. The slow kinds get one run each, on the first 10,000 rows."""
    for name, paper in ZHANG.items():
        preset = "--preset zhang --lexicon tax" if name == "tax" else "--preset zhang"
        rows = grid(f"{data(name)} {preset} --model lr,svm,nb")
        half_width = mean(50 * (cell["delta_ci"][1] - cell["delta_ci"][0]) for cell in rows if cell["delta_ci"])
        slow = f"--model rf,fasttext-mlp,transformer,dpcnn --seeds 1 --valid {data(name, 'test')}"
        rows += grid(f"{data(name, rows=10_000)} {preset} {slow}")
        header(name, "None", *(f"Pre_{number}" for number in range(1, 8)))
        for kind in dict.fromkeys(cell["model"] for cell in rows):
            base, *cells = (cell for cell in rows if cell["model"] == kind)
            changes = (
                f"{100 * cell['delta']:+.2f}" + (r"\*" if cell["significant"] and cell["folds"] > 1 else "")
                for cell in cells
            )
            row(f"`{kind}`", 100 * base["macro_f1"], *changes)
            if theirs := paper.get(kind):
                row("paper", theirs[0], *(f"{score - theirs[0]:+.2f}" for score in theirs[1:]))
        print(f"\nFor lr, svm and nb, a change's 95% interval reaches {half_width:.2f} points each way, on average.")


def fearn() -> None:
    """Repeat Fearn et al.'s experiment, with the paper's figures in brackets."""
    rows = grid(f"{data('amazon_apps', 'all')} --preset fearn --folds 3 --seeds 1")
    header("method", "vocabulary", "training", "prediction", "accuracy", "real gains, losses")
    for name, paper in FEARN.items():
        cells = [cell for cell in rows if cell["name"] == name]
        ours = [100 * mean(cell["relative"][ratio] for cell in cells) for ratio in RATIOS]
        real = [sum(cell["significant"] and sign * cell["delta"] > 0 for cell in cells) for sign in (1, -1)]
        row(name, *(f"{one:.1f} ({other})" for one, other in zip(ours, paper, strict=True)), "{}, {}".format(*real))
    ratios = [[cell["relative"][ratio] for ratio in RATIOS] for cell in rows]
    print(
        "\nVocabulary's correlation with training time, prediction time and accuracy:",
        np.corrcoef(np.array(ratios).T)[0, 1:].round(2),
    )


def panda() -> None:
    """Repeat Panda's experiment, beside zhtk's default model."""
    stop = f"stop --lexicon {DATA / 'reference' / 'rainbow.txt'}"
    steps = (
        f"lower | desym | seg --mode space | stem --algorithm iterated-lovins | {stop} | vectorize --weighting panda"
    )
    header("data set", "`sgnb`", "paper", "`dmnb`", "paper", "`linear`")
    for name, paper in PANDA.items():
        rows = data(name, "all")
        cells = grid(f"{rows} --steps '{steps}' --model sgnb,dmnb --set dmnb.epochs=1 --seeds 1")
        cells += grid(f"{rows} --steps 'norm | lower | seg' --model linear")
        sgnb, dmnb, linear = (100 * cell["accuracy"] for cell in cells if cell["baseline"])
        row(name, sgnb, paper[0], dmnb, paper[1], linear)


def tune() -> None:
    """Compare --tune with fastText's autotune. It takes a quarter of an hour, and needs the `fasttext` program."""
    header("data set", "`linear`", "`--tune 60`", "trials", "kept", "`fasttext -autotune-duration 60`")
    scores = []
    for name in CHINESE:
        train, test = records(data(name)), data(name, "test")
        valid_size = len(train) // 10
        for split, rows in ("fit", train[valid_size:]), ("valid", train[:valid_size]), ("test", records(test)):
            lines = (f"__label__{record['label']} {' '.join(''.join(record['text'].split()))}\n" for record in rows)
            (WORK / f"{split}.ft").write_text("".join(lines), encoding="utf-8")
        autotune = "-autotune-validation valid.ft -autotune-duration 60"
        sh(f"fasttext supervised -input fit.ft -output fb {autotune} -thread 2 -verbose 0")
        sh(f"zhtk train {data(name)} --holdout 0 -o a.zhtk")
        true = [str(record["label"]) for record in records(test)]
        predicted = [line.removeprefix("__label__") for line in sh("fasttext predict fb.bin test.ft").splitlines()]
        tuning = json.loads(sh(f"zhtk train {data(name)} --tune 60 -o b.zhtk"))["tuning"]
        scores.append(
            [
                macro_f1("a.zhtk", test),
                macro_f1("b.zhtk", test),
                100 * f1_score(true, predicted, labels=sorted(set(true)), average="macro"),
            ]
        )
        row(name, *scores[-1][:2], tuning["trials"], "yes" if tuning["kept"] else "no", scores[-1][2])
    means = np.mean(scores, axis=0).tolist()
    row("mean", *means[:2], "", "", means[2])


run_parts([speed, zhang, fearn, panda, tune])
