"""The parameter by which a page, an export or a filter is narrowed to a branch."""

from typing import Annotated

from pydantic import AfterValidator, Field

from stream_ad.branches import tidy_branch

LONGEST_BRANCH = 2000

Branch = Annotated[
    str,
    Field(max_length=LONGEST_BRANCH, description="Its levels, joined by `/`. Without it, the whole plant."),
    AfterValidator(tidy_branch),
]
