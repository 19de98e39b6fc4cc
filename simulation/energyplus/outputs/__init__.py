"""Request a study's outputs from the engine, read the result files, and reduce the results.

`forms` computes each form of output. To add a form, add its keys to `simulation.spec.Output` and
`cache_keys.records`, request its data in `requests`, and compute its values in `forms`.
"""
