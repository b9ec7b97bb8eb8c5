"""The plant as a tree."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.live.branches import BranchSummary, PlacedAsset, summarise_branches

router = APIRouter()

MOST_NAMED = 10


class BranchList(BaseModel):
    """The branches below one."""

    branches: list[BranchSummary] = Field(description="By depth, and then worst first; 300 at most.")
    total: int = Field(description="How many there are, with those that are left out.")
    never_heard: int = Field(description="Assets of the plant's table of which the console knows nothing.")
    never_heard_names: list[str] = Field(description="The first ten of them.")


@router.get("/branches")
def branches(console: InjectedState, branch: Branch = "", search: str = "") -> BranchList:
    """The branches below `branch` whose names hold `search`, each with its worst condition and its counts."""
    tree = console.tree
    never_heard = [name for name in console.plant.only_in_table() if tree.holds(branch, name)]
    assets = console.plant.placed_assets(branch) + [PlacedAsset(tree.branch_of(name), None) for name in never_heard]
    summaries, total = summarise_branches(assets, branch, search)
    return BranchList(
        branches=summaries, total=total, never_heard=len(never_heard), never_heard_names=never_heard[:MOST_NAMED]
    )
