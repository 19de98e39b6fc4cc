"""Render report.html, one offline page with all of a study's results.

To show a new analysis table, add an entry to `table_views.TABLE_VIEWS`.
"""
