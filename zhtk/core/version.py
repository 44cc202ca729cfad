"""Holds zhtk's version number, which the build also reads."""

VERSION = "0.3.0"
