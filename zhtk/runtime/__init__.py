"""Manages how the code runs: processes, Dask, devices, signals, notes, lazy imports, numba and typer."""
