"""Kinds that blend pretrained knowledge with `linear`."""
