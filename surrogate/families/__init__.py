"""The model families.

To add a family, write a module in this package that implements `base.Family`, as `linear` does, and
add a line to `registry.FAMILIES`.
"""
