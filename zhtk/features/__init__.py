"""Turns texts into numbers for the models: n-grams, word vectors and pretrained encoders."""
