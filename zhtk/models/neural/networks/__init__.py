"""Defines the PyTorch networks that are trained from scratch. `blocks.py` explains the shapes of their inputs.

The attribute names of these modules are the names of saved weights, so do not rename them.
"""
