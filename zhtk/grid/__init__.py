"""Recipes against kinds: the cells, their runs, their store and their results."""
