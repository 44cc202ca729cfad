"""Trains a zhtk network in a plain PyTorch loop: fp32, every row padded to 32, and dense Adam.

Arguments: KIND TRAIN TEST. It prints the seconds of training and of prediction, and macro-F1, for both.
"""

import json
import sys
import time

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import nn

import zhtk
from zhtk.core.rows import Rows

WIDTH, BATCH, EPOCHS = 32, 128, 2


class DenseTable(nn.Embedding):
    def forward(self, ids):
        kept = ids * (torch.rand(ids.shape) >= 0.25) if self.training else ids
        return super().forward(kept).sum(dim=-2) / (0.75 if self.training else 1)


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def padded(records):
    encoded = backend.encode(model.recipe.apply(Rows([record["text"] for record in records]))).truncate(WIDTH)
    return encoded.batch(np.arange(len(records)), torch.device("cpu"), WIDTH)


def plain_training():
    ids, mask = padded(train)
    classes = torch.tensor([model.labels.index(record["label"]) for record in train])
    net = backend.empty_net(len(model.labels))
    net.table = DenseTable(*net.table.weight.shape, padding_idx=0)
    net.table.weight.data.mul_(0.02)
    optimizer = torch.optim.Adam(net.parameters(), 2e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(train)).split(BATCH):
            optimizer.zero_grad()
            net.loss(net(ids[batch], mask[batch]), classes[batch]).mean().backward()
            optimizer.step()
    return net.eval()


@torch.no_grad()
def plain_prediction():
    ids, mask = padded(test)
    scores = torch.cat([net(*batch) for batch in zip(ids.split(BATCH), mask.split(BATCH), strict=True)])
    return [model.labels[at] for at in scores.argmax(dim=1).tolist()]


def macro_f1(guesses):
    return 100 * f1_score([record["label"] for record in test], guesses, labels=model.labels, average="macro")


kind, train, test = sys.argv[1], zhtk.read(sys.argv[2]), zhtk.read(sys.argv[3])
settings = {"epochs": EPOCHS, "batch": BATCH}
zhtk.train(train[:300], kind, settings=settings, holdout=0).predict(test[:300])  # imports count for neither side

model, our_training = timed(lambda: zhtk.train(train, kind, settings=settings, holdout=0, device="cpu"))
answers, our_prediction = timed(lambda: model.predict(test))
backend = model.classifier.backend
net, their_training = timed(plain_training)
guesses, their_prediction = timed(plain_prediction)
scores = macro_f1([answer["pred"] or "" for answer in answers]), macro_f1(guesses)
print(json.dumps([our_training, their_training, our_prediction, their_prediction, *scores]))
