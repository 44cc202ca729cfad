"""Trains SetFit with a multilingual MiniLM and a short schedule. Arguments: TRAIN TEST."""

import json
import sys
import time

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.metrics import f1_score


def columns(path):
    with open(path, "rb") as file:
        rows = [json.loads(line) for line in file]
    return {"text": [row["text"] for row in rows], "label": [str(row["label"]) for row in rows]}


train, test = map(columns, sys.argv[1:])
model = SetFitModel.from_pretrained("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
arguments = TrainingArguments(num_iterations=5, save_strategy="no", report_to="none")
Trainer(model, arguments, Dataset.from_dict(train)).train()
trained_at = time.time()
guesses = list(model.predict(test["text"]))
score = 100 * f1_score(test["label"], guesses, labels=sorted(set(test["label"])), average="macro")
print(json.dumps({"macro_f1": score, "trained_at": trained_at}))
