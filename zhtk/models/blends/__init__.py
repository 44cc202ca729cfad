"""Holds the kinds of model that blend `linear` with a classifier on pretrained vectors."""
