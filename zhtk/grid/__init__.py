"""Compares recipes and kinds of model (`zhtk grid`), and tunes their parameters (`zhtk train --tune`).

A cell is one recipe with one kind of model and its parameter values. A run is one fit of a cell, on one split with
one seed.
"""
