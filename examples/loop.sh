#!/bin/sh
# A grid by hand: any loop over train and eval gives rows that `zhtk report` can render.
# Usage: sh examples/loop.sh examples/questions.jsonl
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
zhtk split "$1" --valid 0 --test 0.25 -o "$work" > /dev/null

# The empty recipe is the baseline. With no --steps at all, train would use its default recipe.
for steps in '' 'seg | stop --lexicon tax'; do
    for kind in svm nb; do
        zhtk train "$work/train.jsonl" --steps "$steps" --model "$kind" --holdout 0 -o "$work/model.zhtk"
        zhtk eval -m "$work/model.zhtk" "$work/test.jsonl"
    done
done > loop.jsonl

zhtk report loop.jsonl -o loop.html
zhtk report loop.jsonl --to table
