"""Tables, datasets, model cards, feature encoding, class bins and forecast windows."""
