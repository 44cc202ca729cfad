"""Holds the kinds of model that need no neural network library and no pretrained weights."""
