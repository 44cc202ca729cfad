"""Turns labelled rows into a trained, scored and calibrated model. `train.py` lists the stages."""
