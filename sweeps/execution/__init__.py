"""Run tasks and simulations on Ray. No other package imports Ray."""
