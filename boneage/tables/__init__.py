"""Users' CSV and Excel files -> typed columns. The one place that knows their spellings."""
