"""Turn the measurements in a study's `data` block into training and test rows.

The steps are `loading`, `preprocessing` and `splitting`, which `prepared` combines. `inference`
repeats the preprocessing for a trained model.
"""
