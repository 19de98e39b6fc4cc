"""Run trials with Optuna, and build and evaluate the champion."""
