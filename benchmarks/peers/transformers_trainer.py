"""Fine-tunes bert-base-chinese with transformers' Trainer at its defaults. Arguments: TRAIN TEST.

It prints the seconds of training and of prediction, and macro-F1, for zhtk and for it. Needs `accelerate`.
"""

import json
import sys
import time

from sklearn.metrics import f1_score
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

import zhtk

NAME = "google-bert/bert-base-chinese"
train, test = zhtk.read(sys.argv[1]), zhtk.read(sys.argv[2])
labels = sorted({record["label"] for record in train})
tokenizer = AutoTokenizer.from_pretrained(NAME)


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def encoded(records):
    return [{**tokenizer(record["text"].lower()), "label": labels.index(record["label"])} for record in records]


def their_training():
    model = AutoModelForSequenceClassification.from_pretrained(NAME, num_labels=len(labels))
    trainer = Trainer(
        model, TrainingArguments(save_strategy="no"), train_dataset=encoded(train), processing_class=tokenizer
    )
    trainer.train()
    return trainer


def macro_f1(guesses):
    return 100 * f1_score([record["label"] for record in test], guesses, labels=labels, average="macro")


trainer, theirs_train = timed(their_training)
found, theirs_predict = timed(lambda: trainer.predict(encoded(test)).predictions.argmax(axis=1))
model, ours_train = timed(lambda: zhtk.train(train, "bert", settings={"epochs": 3}, holdout=0))
answers, ours_predict = timed(lambda: model.predict(test))
scores = macro_f1([answer["pred"] for answer in answers]), macro_f1([labels[at] for at in found])
print("\n" + json.dumps([ours_train, theirs_train, ours_predict, theirs_predict, *scores]))
