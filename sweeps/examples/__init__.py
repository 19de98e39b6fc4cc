"""Studies that `bemsweep init --example` copies; one directory each."""
