"""`grid` against the usual script, and the experiments of Zhang et al., Fearn et al. and Panda.

Arguments choose among: speed zhang fearn panda.
"""

import json
from statistics import mean

import numpy as np
from harness import DATA, PEERS, data, header, race, row, run_parts, sh, speed_header, speed_row

# Zhang et al.'s table 6: lr, svm and nb, from None to Pre_7.
ZHANG = {
    "thucnews": {
        "lr": (88.00, 88.01, 88.99, 88.03, 87.71, 87.79, 86.92, 88.78),
        "svm": (88.20, 88.31, 87.90, 86.22, 87.12, 89.10, 89.37, 88.32),
        "nb": (88.22, 89.31, 88.20, 88.22, 88.12, 89.10, 88.37, 89.24),
    },
    "tax": {
        "lr": (89.03, 89.57, 91.00, 90.27, 89.90, 88.98, 88.99, 90.90),
        "svm": (89.30, 87.28, 87.76, 88.02, 88.78, 88.89, 89.32, 89.31),
        "nb": (87.42, 88.70, 88.60, 88.56, 87.95, 87.74, 88.11, 88.43),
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
    return [json.loads(line) for line in sh(f"zhtk grid --fresh {options}").splitlines()]


def speed() -> None:
    rows = data("thucnews", rows=20_000)
    sh(f"zhtk lexicon show general > stop.txt; zhtk grid {data('tax')} --steps '' --model lr,svm")
    times = race(
        f"zhtk grid {rows} --preset zhang --fresh", f"python {PEERS / 'sklearn_grid.py'} {rows} stop.txt", repeats=1
    )
    speed_header()
    speed_row("8 recipes × `lr,svm,nb` × 5 folds, 20,000 titles", "jieba and scikit-learn, `n_jobs=2`", *times)


def zhang() -> None:
    for name, paper in ZHANG.items():
        rows = grid(f"{data(name)} --preset zhang" + " --lexicon tax" * (name == "tax"))
        cells = {(cell["model"], cell["name"]): cell for cell in rows}
        header(name, *(column for kind in paper for column in (f"`{kind}`", "paper")))
        for at, recipe in enumerate(["None", *(f"Pre_{number}" for number in range(1, 8))]):
            shown = []
            for kind, theirs in paper.items():
                cell = cells[kind, recipe]
                change = f"{100 * cell['delta']:+.2f}" + r"\*" * cell["significant"], f"{theirs[at] - theirs[0]:+.2f}"
                shown += change if at else (100 * cell["macro_f1"], theirs[0])
            row(recipe, *shown)
        reach = mean(50 * (cell["delta_ci"][1] - cell["delta_ci"][0]) for cell in rows if cell["delta_ci"])
        print(f"\nA change's 95% interval reaches {reach:.2f} points each way, on average.")


def fearn() -> None:
    rows = grid(
        f"{data('amazon_apps', 'all')} --preset fearn --model nb,svm,knn,vw --set nb.variant=bernoulli --seeds 1"
    )
    header("method", "vocabulary", "training", "prediction", "accuracy", "real gains, losses")
    for name, paper in FEARN.items():
        cells = [cell for cell in rows if cell["name"] == name]
        ours = [100 * mean(cell["relative"][ratio] for cell in cells) for ratio in RATIOS]
        real = [sum(cell["significant"] and sign * cell["delta"] > 0 for cell in cells) for sign in (1, -1)]
        row(name, *(f"{one:.1f} ({other})" for one, other in zip(ours, paper, strict=True)), "{}, {}".format(*real))
    ratios = [[cell["relative"][ratio] for ratio in RATIOS] for cell in rows if cell["name"] != "default"]
    print(
        "\nVocabulary's correlation with training time, prediction time and accuracy:",
        np.corrcoef(np.array(ratios).T)[0, 1:].round(2),
    )


def panda() -> None:
    stop = f"stop --lexicon {DATA / 'reference' / 'rainbow.txt'}"
    steps = (
        f"lower | desym | seg --mode space | {stop} | stem --algorithm iterated-lovins | vectorize --weighting panda"
    )
    header("data set", "`sgnb`", "paper", "`dmnb`", "paper", "`linear`")
    for name, paper in PANDA.items():
        rows = data(name, "all")
        found = grid(f"{rows} --steps '{steps}' --model sgnb,dmnb --set dmnb.epochs=1 --seeds 1")
        found += grid(f"{rows} --steps 'norm | lower | seg' --model linear")
        sgnb, dmnb, linear = (100 * cell["accuracy"] for cell in found if cell["baseline"])
        row(name, sgnb, paper[0], dmnb, paper[1], linear)


run_parts([speed, zhang, fearn, panda])
