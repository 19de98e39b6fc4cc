"""The cache keys of simulations and outputs.

Workspaces store results under these keys, so every hashed string and field name must stay as it is.
"""
