"""Train many small feed-forward networks as one batch, on a CPU or a GPU."""
