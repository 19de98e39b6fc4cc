"""The `kind: energyplus` simulator: edit a model with eppy, run EnergyPlus, read its outputs.

Each layer imports only the layers below it:

    simulator      the `Simulator` protocol
    runner | cache_keys | introspection | validation
    fidelity       high-fidelity, pilot and low-fidelity simulations
    sources        the input files of a study
    outputs        output requests, result files and reductions; output forms are in `forms`
    edits          object edits and run control; built-in measures are in `measures.builtin`
    weather        EPW files
    model          IDF, epJSON and macro files
    engine         EnergyPlus installs and processes
    settings       the study's `simulator` block
    arrays | dates
"""
