"""Read users' tables: delimited text, workbooks, Parquet files and data frames."""
