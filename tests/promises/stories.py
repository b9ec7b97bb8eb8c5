"""What happens to an asset, and what a Monitor makes of it, as the samples store them.

The scripts in `samples` run this on the release that writes a sample, so it uses only the public API.
"""

import json
import lzma
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stream_ad import Command, Readings, Status

SAMPLES = Path(__file__).with_name("samples")
START_MS = 1_709_280_000_000  # 2024-03-01T08:00:00Z; rows are a second apart
WINDOW = 10  # rows
REFILLING_ROWS = 64  # the span of the slowest moving average


@dataclass
class Story:
    """An asset's rows, and its operator's commands. Each begins at a multiple of `WINDOW`."""

    asset: str
    sensors: list[str]
    values: list[list[float]]  # [row, sensor]
    first_row: int = 0
    commands: list[tuple[int, dict]] = field(default_factory=list)  # each comes before the row with that number

    def since(self, row):
        """The rest of the story."""
        commands = [(at, fields) for at, fields in self.commands if at >= row]
        return Story(self.asset, self.sensors, self.values[row - self.first_row :], row, commands)

    def window(self, row):
        """The readings that begin at this row. A sensor that has no value in them is left out."""
        values = np.array(self.values[row - self.first_row :][:WINDOW])
        reporting = ~np.isnan(values).all(0)
        sensors = np.array(self.sensors)[reporting].tolist()
        return Readings.of_asset(self.asset, sensors, time_of(row + np.arange(WINDOW)), values[:, reporting])

    def commands_before(self, row):
        return [
            Command(id=f"{self.asset}-{number}-{row}", asset=self.asset, **fields)
            for number, fields in enumerate(fields for at, fields in self.commands if at == row)
        ]


def time_of(row):
    return START_MS + 1000 * row


def play(monitor, stories, start, stop):
    """Give a Monitor these rows of the stories, all assets together. Returns their `outcomes`."""
    scores, transitions = [], []
    for row in range(start, stop, WINDOW):
        begun = [story for story in stories if story.first_row <= row]
        for command in (command for story in begun for command in story.commands_before(row)):
            transitions += monitor.apply(command, time_of(row - 1))
        if begun:
            transitions += monitor.tick(time_of(row - 1))
            results = monitor.process(Readings.join([story.window(row) for story in begun]))
            scores += results.scores
            transitions += results.transitions
    return outcomes(scores, transitions)


def outcomes(scores, transitions):
    """For each asset, its columns of results and its `journal`, as plain lists."""
    found = defaultdict(lambda: defaultdict(list))
    for batch in scores:
        for row, owner in enumerate(batch.owner):
            columns = found[batch.assets[owner]]
            columns["status"].append(Status(batch.status[row]).name)
            for name in ("times_ms", "mode", "alarm", "change"):
                columns[name].append(getattr(batch, name)[row].item())
            for name, score in [
                ("score", batch.score[row]),
                *zip(batch.learner_names, batch.learners[row], strict=True),
            ]:
                columns[name].append(round(float(score), 5))
    for asset, columns in found.items():
        columns["journal"] = [
            {"time_ms": entry.time_ms, "event": entry.event, "announced": entry.announced}
            | {"can_undo_accept": entry.can_undo_accept, "command": entry.command and entry.command.action}
            | entry.alarm.model_dump(include={"kind", "state", "active", "priority", "verdict", "raised_ms"})
            for entry in transitions
            if entry.alarm.asset == asset and entry.event != "updated"
        ]
    return {asset: dict(columns) for asset, columns in found.items()}


def assert_same_outcome(found, expected):
    """Scores agree to rounding, which differs between processors. All else is equal."""
    assert found.keys() >= expected.keys()
    for name, column in expected.items():
        if column and isinstance(column[0], float):
            np.testing.assert_allclose(found[name], column, rtol=1e-3, atol=1e-3, err_msg=name)
        else:
            assert found[name] == column, name


def assert_same_story(found, expected, story):
    """As `assert_same_outcome`, except for what follows from the evidence that an undo used to bring back.

    An undo now starts the moving averages empty. So from its row on the scores differ until they have filled, and the
    conditions switch, and other rows are learnt, a little earlier or later. The same transitions follow all the same.
    """
    if story.asset == "one-sensor":  # its autoencoder, fitted after the snapshot, used to be blind
        expected = {name: column for name, column in expected.items() if name not in ("rcae", "score")}
    if story.asset == "new-sensor":  # it used to appear and join unremarked
        found = found | {"journal": [entry for entry in found["journal"] if entry["event"] != "noted"]}
    undone_ms = [time_of(row) for row, fields in story.commands if fields["action"] == "undo_accept"]
    if not undone_ms:
        assert_same_outcome(found, expected)
        return
    undone = expected["times_ms"].index(undone_ms[0])
    refilled = undone + REFILLING_ROWS
    assert_same_outcome(_before_an_undo(found, undone), _before_an_undo(expected, undone))
    assert found["alarm"][refilled:] == expected["alarm"][refilled:]
    np.testing.assert_allclose(found["score"][refilled:], expected["score"][refilled:], atol=0.15)


def _before_an_undo(outcome, undone):
    """An outcome without the scores and conditions from this place on, or later transitions' times and priorities."""
    whole = ("status", "times_ms", "mode")
    columns = {name: column if name in whole else column[:undone] for name, column in outcome.items()}
    commands = [entry["command"] for entry in outcome["journal"]]
    later = commands.index("undo_accept") + 1
    untimed = [entry | dict.fromkeys(("time_ms", "raised_ms", "priority")) for entry in outcome["journal"][later:]]
    return columns | {"journal": outcome["journal"][:later] + untimed}


def read(name):
    """A sample's bytes, or its JSON."""
    content = lzma.decompress((SAMPLES / f"{name}.xz").read_bytes())
    return json.loads(content) if name.endswith(".json") else content


def write(name, content):
    """Store a new sample. One that exists is never replaced."""
    with (SAMPLES / f"{name}.xz").open("xb") as file:
        file.write(lzma.compress(json.dumps(content).encode() if name.endswith(".json") else content))
