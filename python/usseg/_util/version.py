"""The release, which the build reads from here."""

__version__ = "0.8.1"
