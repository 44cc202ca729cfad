"""Processes, Dask, interrupts, notes, lazy imports and numba."""
