"""Serves a jieba and scikit-learn model with FastAPI. Arguments: the training file and the port."""

import json
import sys

import jieba
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

with open(sys.argv[1], encoding="utf-8") as file:
    rows = list(map(json.loads, file))
model = make_pipeline(TfidfVectorizer(tokenizer=jieba.lcut, token_pattern=None), LogisticRegression(C=10))
model.fit([row["text"] for row in rows], [row["label"] for row in rows])
app = FastAPI()


class Query(BaseModel):
    text: str


@app.post("/predict")
async def predict(query: Query) -> dict:
    (probabilities,) = model.predict_proba([query.text])
    return {"pred": str(model.classes_[probabilities.argmax()]), "score": float(probabilities.max())}


uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="error")
