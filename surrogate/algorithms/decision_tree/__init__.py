"""C4.5 decision trees."""
