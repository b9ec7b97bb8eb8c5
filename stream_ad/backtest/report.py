"""report.html: one file that needs no network."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np

from stream_ad.backtest.summary import causes
from stream_ad.backtest.trial import Trial
from stream_ad.wording import counted, duration

CURVE_POINTS = 400


class Figure(NamedTuple):
    title: str
    meaning: str
    better: int  # 1 if higher is better, -1 if lower, 0 if neither
    spelling: str = ".3f"


FIGURES = {
    "events_caught": Figure("Events caught", "Labelled faults during which the alarm was on", 1, ","),
    "mean_delay_s": Figure("Mean delay", "From a caught fault's start to its first row in alarm", -1, "duration"),
    "longest_delay_s": Figure("Longest delay", "Of the caught faults", -1, "duration"),
    "false_alarms": Figure("False alarms", "Alarms that touch no labelled fault", -1, ","),
    "false_alarms_per_day": Figure("False alarms per day", "For one asset, over its healthy time", -1, ",.3g"),
    "healthy_share_in_alarm": Figure("Healthy rows in alarm", "Includes alarms that outlast a fault", -1, ".1%"),
    "precision": Figure("Precision", "Of the rows in alarm, those that are faulty", 1),
    "recall": Figure("Recall", "Of the faulty rows, those in alarm", 1),
    "f1": Figure("F1", "The harmonic mean of precision and recall", 1),
    "auprc": Figure("AUPRC", "Average precision of the score, over all thresholds", 1),
    "auroc": Figure("AUROC", "The chance that a faulty row outscores a healthy one", 1),
    "precision_at_10": Figure("Precision at 10", "Of the ten highest scores, those on faulty rows", 1, ".1f"),
    "alarms": Figure("Anomaly alarms", "Unbroken stretches in alarm", 0, ","),
    "alarms_per_day": Figure("Alarms per day", "For one asset, over its watched time", 0, ",.3g"),
    "share_in_alarm": Figure("Rows in alarm", "Of the scored rows", 0, ".1%"),
    "share_not_watched": Figure("Time not watched", "Warm-ups, acceptances, stops and gaps", 0, ".1%"),
}
HEADLINES = (
    "events_caught",
    "mean_delay_s",
    "false_alarms_per_day",
    "precision",
    "recall",
    "auprc",
    "share_not_watched",
)


def render(summary: dict[str, Any], trials: Sequence[Trial]) -> Iterator[str]:
    """The page, in pieces."""
    page = files(__package__) / "page"
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    results = [result for result in (summary, summary["compared"]) if result]
    metrics = [result["metrics"] for result in results]
    comparable = results[-1].get("same_rows", False)
    rows = {key: _row(key, metrics, comparable) for key in FIGURES if any(key in each for each in metrics)}
    assets = summary["assets"]
    return environment.from_string((page / "report.html").read_text(encoding="utf-8")).generate(
        summary=summary,
        results=results,
        counted=counted,
        causes=causes,
        comparable=comparable,
        start=min(asset["start"] for asset in assets.values())[:16].replace("T", " "),
        end=max(asset["end"] for asset in assets.values())[:16].replace("T", " "),
        accept_after=summary["accept_after_s"] and duration(summary["accept_after_s"] * 1000),
        rows=rows,
        headlines=[rows[key] for key in (HEADLINES if "events_caught" in rows else rows) if key in rows],
        settings=_settings([result["settings"] for result in results]),
        overview={
            "curves": [_curve(trial) for trial in trials],
            "assets": [{"name": asset, "results": [result["assets"][asset] for result in results]} for asset in assets],
        },
        charts=([trial.charts.assets.get(asset) for trial in trials] for asset in assets),
        style=(page / "report.css").read_text(encoding="utf-8"),
        scripts=[
            (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
            *((page / name).read_text(encoding="utf-8") for name in ("trends.js", "report.js")),
        ],
    )


def _row(key: str, metrics: list[dict[str, Any]], comparable: bool) -> dict[str, Any]:
    """One figure of each configuration. Only if they scored the same rows can one be called the better."""
    figure = FIGURES[key]
    values = [each.get(key) for each in metrics]
    texts = [
        _spelt(value, figure.spelling)
        + (f" of {each['events']:,}" if key == "events_caught" and "events" in each else "")
        for value, each in zip(values, metrics, strict=True)
    ]
    merits = [figure.better * value for value in values if value is not None]
    winner = merits.index(max(merits)) if comparable and len(set(merits)) == len(set(texts)) == 2 else None
    return {"figure": figure, "texts": texts, "winner": winner}


def _spelt(value: float | None, spelling: str) -> str:
    if value is None:
        return "–"
    if spelling == "duration":
        return duration(value * 1000)
    return format(value, ",.0f" if spelling == ",.3g" and value >= 100 else spelling)


def _curve(trial: Trial) -> dict[str, Any] | None:
    if (curve := trial.thresholds.curve()) is None:
        return None
    progress = curve.healthy + 1 - curve.faulty  # rises from 0 to 2, so that steep parts keep their points
    kept = np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], CURVE_POINTS)))
    threshold, accuracy = curve.break_even()
    return {name: values[kept].tolist() for name, values in curve._asdict().items()} | {
        "breakEven": threshold,
        "accuracy": accuracy,
        "used": trial.settings.monitor.limit_factor,
    }


def _settings(configurations: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Each setting's value in each configuration."""
    flat = [dict(_flattened(configuration, "")) for configuration in configurations]
    return {key: [each.get(key, "unset") for each in flat] for key in {key: 0 for each in flat for key in each}}


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, ", ".join(map(str, value)) if isinstance(value, list) else str(value)
