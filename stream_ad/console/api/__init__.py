"""The JSON API behind the pages. Its routes' and models' docstrings are what `/openapi.json` shows."""
