"""The Python API: a module for each command, whose function validates and calls a workflow.

To add a command, add its module here, export its function in `sweeps/__init__.py`, and declare
its options in `sweeps/cli/commands/`.
"""
