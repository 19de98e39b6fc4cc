"""Analyses of a study, a table or a trained model, beyond the search for a champion."""
