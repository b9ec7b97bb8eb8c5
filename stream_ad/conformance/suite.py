"""The list of checks, with what the contract asks in each, and how they are run."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from stream_ad.conformance.breaches import CheckNotApplicable, ContractBreach, calling
from stream_ad.conformance.candidates import Candidate
from stream_ad.conformance.checks import detection, independence, results, state
from stream_ad.conformance.rig import FittedCandidate

SENSOR_COUNTS = (1, 2, 8, 52)


class ContractCheck(NamedTuple):
    """One promise of a learner."""

    title: str
    run: Callable[[FittedCandidate], None]
    contract: str  # what is asked, for an author whose learner has failed it


class CheckOutcome(Enum):
    """How a check ended, in the word that is printed for it."""

    passed = "ok"
    failed = "FAILED"
    not_applicable = "n/a"
    not_run = "not run"


class CheckResult(NamedTuple):
    """What one check found of one candidate, at one number of sensors."""

    check: ContractCheck
    outcome: CheckOutcome
    reason: str = ""  # why it did not pass


WELL_FORMED = ContractCheck(
    "results are well formed",
    results.results_are_well_formed,
    "A learner can be made, fitted, asked and taught without raising. Its results have the declared shapes and are"
    " finite, and no statistic or share is negative.",
)
RESTORABLE = ContractCheck(
    "the saved arrays are all that matters",
    state.saved_arrays_are_all_that_matters,
    "Models are fitted in one object and used in another, and only the saved arrays go along. Declare all state with"
    " `saved`, or in a Learner as public arrays, and seed whatever is random.",
)
PREREQUISITES = (WELL_FORMED, RESTORABLE)  # every later check starts from a restored copy

CHECKS = (
    *PREREQUISITES,
    ContractCheck(
        "state is bounded",
        state.state_is_bounded,
        "State has a fixed size, however many rows an asset brings.",
    ),
    ContractCheck(
        "batch sizes do not matter",
        independence.batch_sizes_do_not_matter,
        "Results do not depend on how an asset's rows are split between calls of `score`. Remember in saved arrays"
        " whatever the next rows need of these.",
    ),
    ContractCheck(
        "neighbours do not matter",
        independence.neighbours_do_not_matter,
        "An asset's results depend neither on the other assets in a call nor on its slot.",
    ),
    ContractCheck(
        "accepting rows concerns one asset",
        independence.accepting_concerns_one_asset,
        "`adopt` changes only the model of the asset whose rows it is given.",
    ),
    ContractCheck(
        "scoring learns nothing",
        state.scoring_learns_nothing,
        "`score` may remember rows but must not learn them, since they may be a fault. `learn` gets them long"
        " afterwards, and leaves alone what `score` remembers.",
    ),
    ContractCheck(
        "untrusted rows are not learnt",
        state.untrusted_rows_are_not_learnt,
        "`learn` takes nothing from a row that is not `trusted`, since it may be a fault.",
    ),
    ContractCheck(
        "odd rows leave results finite",
        results.odd_rows_leave_results_finite,
        "Results stay finite after a warm-up with gaps, a constant sensor or one that is sent twice, and on and after"
        " rows that are incomplete, blank or huge. Decline with `judged` a row that cannot be scored.",
    ),
    ContractCheck(
        "rows are declined only for a while",
        results.declining_is_for_a_while,
        "A learner may decline rows with `judged`, as while a window fills, but judges some in a healthy day.",
    ),
    ContractCheck(
        "a fault raises the score",
        detection.fault_raises_the_score,
        f"A gross fault raises some statistic to over {detection.LEAST_RISE} times its healthy mean.",
    ),
    ContractCheck(
        "the faulty sensor is blamed",
        detection.faulty_sensor_is_blamed,
        "The one sensor with a gross fault gets the largest share, or of two sensors at least a quarter.",
    ),
    ContractCheck(
        "learning a shift makes it less surprising",
        detection.learning_lessens_surprise,
        "`learn` moves the model toward the trusted rows, so that it follows a plant that changes slowly.",
    ),
)
BUILT_IN_CHECKS = (
    ContractCheck(
        "the compiled loop agrees with torch",
        independence.loop_agrees_with_torch,
        "A learner gives the same results on the CPU as on a card.",
    ),
    ContractCheck(
        "padding does not matter",
        independence.padding_does_not_matter,
        "An asset that shares arrays with wider ones gets the results that it gets alone.",
    ),
)


def run_checks(candidate: Candidate, sensors: int) -> Iterator[CheckResult]:
    """Each check's result, as soon as it is known."""
    recipe = candidate.recipe(sensors)
    is_built_in = recipe is None or recipe.built_in
    checks = CHECKS + BUILT_IN_CHECKS if is_built_in else CHECKS
    if recipe is None:
        yield from _unrun(checks, CheckOutcome.not_applicable, "the Monitor does not use it on so few sensors")
        return
    fitted = FittedCandidate(candidate, sensors)
    for place, check in enumerate(checks):
        result = run_check(check, fitted)
        yield result
        if result.outcome is CheckOutcome.failed and check in PREREQUISITES:
            yield from _unrun(checks[place + 1 :], CheckOutcome.not_run, "it needs the check that failed")
            return


def run_check(check: ContractCheck, fitted: FittedCandidate) -> CheckResult:
    """Run one check. Nothing that the learner raises gets past it."""
    try:
        with calling("using its results"):
            check.run(fitted)
    except ContractBreach as breach:
        return CheckResult(check, CheckOutcome.failed, str(breach))
    except CheckNotApplicable as reason:
        return CheckResult(check, CheckOutcome.not_applicable, str(reason))
    return CheckResult(check, CheckOutcome.passed)


def _unrun(checks: Sequence[ContractCheck], outcome: CheckOutcome, reason: str) -> list[CheckResult]:
    return [CheckResult(check, outcome, reason) for check in checks]
