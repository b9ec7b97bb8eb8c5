"""`stream-ad conformance`."""

from collections import Counter
from typing import Annotated

import typer

from stream_ad.wording import counted


def command(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="Learners, as `monitor.learners` names them. Their code is run."),
    ],
) -> None:
    """Check that a learner of your own keeps the contract that the Monitor relies on."""
    from stream_ad.conformance import report
    from stream_ad.conformance.candidates import candidates_named
    from stream_ad.conformance.suite import SENSOR_COUNTS, CheckOutcome, run_checks

    candidates = [candidate for name in dict.fromkeys(names) for candidate in candidates_named(name)]
    outcomes = Counter[CheckOutcome]()
    for candidate in candidates:
        for sensors in SENSOR_COUNTS:
            typer.echo(f"{candidate.title}, with {counted(sensors, 'sensor')}")
            for result in run_checks(candidate, sensors):
                typer.echo(report.result_lines(result))
                outcomes[result.outcome] += 1
    typer.echo(report.summary(outcomes))
    if outcomes[CheckOutcome.failed]:
        raise typer.Exit(1)
