"""Read IDF, epJSON and macro files into an editable model, on an engine of a matching version."""
