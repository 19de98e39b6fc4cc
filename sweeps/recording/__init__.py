"""Write to MLflow and other services in the background."""
