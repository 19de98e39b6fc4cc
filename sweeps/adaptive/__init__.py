"""The adaptive design: choose designs and their fidelity from the results so far.

A pilot selects a low-fidelity simulator, if the model has a useful one. Batches of designs then
follow until the budget is spent or the target error is met. Start reading at `runner`.
"""
