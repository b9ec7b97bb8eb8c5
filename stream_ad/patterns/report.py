"""What was learnt, in words and as one HTML file that needs no network and no script."""

from importlib.resources import files
from typing import NamedTuple

import jinja2
import numpy as np

from stream_ad.arrays import Floats
from stream_ad.patterns.fit import FleetFit
from stream_ad.patterns.graphs import edges
from stream_ad.patterns.peers import PeerStanding
from stream_ad.patterns.sample import Sample
from stream_ad.wording import counted, listed

LABEL_LETTERS = 24  # of a sensor's name that a graph shows
LETTER_PX = 7.0
UPRIGHT_NODES = 12  # with more, the labels point away from the centre


class GraphNode(NamedTuple):
    """A sensor in the drawing of a pattern's graph."""

    name: str
    x: float
    y: float
    side: int  # on which its label is: 1 for right, -1 for left
    degrees: float  # by which its label is turned


class GraphEdge(NamedTuple):
    """Two sensors that depend on each other, given all the others."""

    one: GraphNode
    other: GraphNode
    strength: float  # the partial correlation


def headlines(sample: Sample, fit: FleetFit) -> list[str]:
    """The lines that sum up a fit, for the terminal and the top of the page."""
    rows = sum(len(rows) for rows, taught in zip(sample.rows, fit.taught, strict=True) if taught)
    lines = [
        f"Learnt {counted(len(fit.patterns.means), 'pattern')} of {counted(len(sample.sensors), 'sensor')} from"
        f" {counted(rows, 'row')} of {counted(int(fit.taught.sum()), 'asset')}."
    ]
    if sample.totalisers:
        lines.append(f"Totalisers, taken as increments: {listed(sample.totalisers)}.")
    if sum(standing.unlikeness >= 1 for standing in fit.standings) > max(2, len(sample.assets) / 5):
        lines.append("Many assets are unlike the rest. If they are another class, give each class its own patterns.")
    return lines


def unlike(sample: Sample, fit: FleetFit) -> list[str]:
    """A line for each asset that is unlike its peers, the most unlike first."""
    return [
        f"{sample.assets[asset]} is unlike its peers{'' if fit.taught[asset] else ', and was left out'}:"
        f" {_difference(sample, fit.standings[asset])}."
        for asset in _by_unlikeness(fit)
        if fit.standings[asset].unlikeness >= 1
    ]


def render(sample: Sample, fit: FleetFit, name: str, warnings: list[str]) -> str:
    """The HTML page for the patterns file of this `name`."""
    page = files(__package__) / "page"
    patterns = fit.patterns
    nodes, box = _circle(sample.sensors)
    graphs = []
    for partial in map(edges, patterns.covariances):
        found = [GraphEdge(nodes[one], nodes[other], partial[one, other]) for one, other in np.argwhere(partial)]
        graphs.append(sorted(found, key=lambda edge: -abs(edge.strength)))
    deviations = np.sqrt(np.diagonal(patterns.covariances, axis1=1, axis2=2))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string((page / "report.html").read_text(encoding="utf-8")).render(
        name=name,
        style=(page / "report.css").read_text(encoding="utf-8"),
        counted=counted,
        headlines=headlines(sample, fit),
        unlike=unlike(sample, fit),
        warnings=warnings,
        nodes=nodes,
        letters=LABEL_LETTERS,
        box=box,
        graphs=graphs,
        shares=fit.weights[fit.taught].mean(0),
        users=(fit.weights[fit.taught] > 0).sum(0).tolist(),
        assets=[
            (sample.assets[asset], fit.weights[asset], fit.standings[asset], _difference(sample, fit.standings[asset]))
            for asset in _by_unlikeness(fit)
        ],
        totalisers=sample.totalisers,
        levels=[list(map(_level, *columns)) for columns in zip(patterns.means.T, deviations.T, strict=True)],
    )


def _circle(sensors: tuple[str, ...]) -> tuple[list[GraphNode], str]:
    """The sensors' places on a circle, which are the same in every pattern, and a view box that holds their labels."""
    count = len(sensors)
    angles = 2 * np.pi * (np.arange(count) + 0.5) / count - np.pi / 2
    radius = max(100, 2.4 * count)
    places = radius * _unit_vectors(angles)
    sides = np.where(angles > np.pi / 2, -1, 1)
    turns = (angles - np.pi * (sides < 0)) * (count > UPRIGHT_NODES)

    letters = np.minimum([len(sensor) for sensor in sensors], LABEL_LETTERS)
    label_lengths = sides * (10 + LETTER_PX * letters)
    label_ends = places + label_lengths[:, None] * _unit_vectors(turns)
    extremes = np.concatenate([label_ends, places, -places])
    low = np.minimum(extremes.min(0), -100) - 12
    high = np.maximum(extremes.max(0), 100) + 12
    view_box = " ".join(f"{length:.0f}" for length in (*low, *(high - low)))

    xs, ys = places.round(1).T.tolist()
    degrees = np.degrees(turns).round(1).tolist()
    return list(map(GraphNode, sensors, xs, ys, sides.tolist(), degrees)), view_box


def _unit_vectors(angles: Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _by_unlikeness(fit: FleetFit) -> list[int]:
    return sorted(range(len(fit.standings)), key=lambda asset: -fit.standings[asset].unlikeness)


def _difference(sample: Sample, standing: PeerStanding) -> str:
    """In what an asset differs most from its peers, in words."""
    sensor = sample.sensors[standing.sensor]
    amount = standing.amount
    if standing.aspect == "behaviour":
        return f"{sensor} strays {amount:.1f} times as far from what the other sensors imply"
    size = np.format_float_positional(abs(amount), 3, fractional=False, trim="-")
    when = " some of the time" if standing.aspect == "quirk" else ""
    return f"{sensor} is {size} {'higher' if amount > 0 else 'lower'}{when}"


def _level(mean: float, deviation: float) -> tuple[str, str]:
    """A mean and its standard deviation as text, both to the deviation's second digit."""
    decimals = int(np.clip(1 - np.floor(np.log10(deviation)), 0, 6))
    return f"{mean:z,.{decimals}f}", f"{deviation:,.{decimals}f}"
