"""Parse timestamps and process the time series that data loggers write."""
