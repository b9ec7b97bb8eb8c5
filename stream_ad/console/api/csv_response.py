"""The answer of the routes that export a file."""

from fastapi import Response


class CsvResponse(Response):
    """A CSV file, which a browser saves as `name`.csv."""

    media_type = "text/csv"

    # FastAPI reads a route's documented status from the default of `status_code`.
    def __init__(self, content: str, name: str, status_code: int = 200) -> None:
        super().__init__(content, status_code, {"Content-Disposition": f'attachment; filename="{name}.csv"'})
