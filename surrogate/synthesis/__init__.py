"""Generative models of time series.

Each name in `SYNTHESIZERS` is a module whose `SYNTHESIZER_CLASS` subclasses `base.Synthesizer`.
"""

SYNTHESIZERS = ("timevqvae", "doppelganger", "timegan")
