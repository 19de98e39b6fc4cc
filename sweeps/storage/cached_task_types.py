"""The types of task whose results a study's state caches."""

from enum import StrEnum


class CachedTaskType(StrEnum):
    """Each value is hashed into stored keys, so it must never change. Messages do not use it."""

    ARCHITECTURE_TRAINING = "Training levels"
    CLASS_ANALYSIS = "Analysing the classes"
    FORECAST_BASELINE = "Fitting baselines"
    FORECAST_EXPERIMENT = "Training LSTMs"
    IMPUTATION = "Filling gaps"
    IMPUTATION_EFFECT = "Refitting with and without filled rows"
    IMPUTATION_SCORING = "Scoring ways to fill gaps"
    LEARNING_CURVE = "Learning curve"
    METHOD_COMPARISON = "Comparing methods"
    SYNTHESIZER_TRAINING = "Training synthesizers"
    SYNTHETIC_SAMPLING = "Drawing synthetic series"
    SYNTHETIC_SCORING = "Judging synthetic series"
