"""Readers of model files. Each gives a ``Description``, and imports its library when called."""
