"""Renders report.html, one file that needs no network, from the template and scripts in `page`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from typing import Any, NamedTuple

import jinja2
import numpy as np

from stream_ad.backtest.models import TriedModels
from stream_ad.backtest.summary.failure_wording import (
    call_sentences,
    circumstances,
    rule_in_words,
    score_sentences,
    verdict,
)
from stream_ad.backtest.summary.headlines import causes, kinds, rate
from stream_ad.backtest.trial import Trial
from stream_ad.monitoring.models.review import ModelReview, review
from stream_ad.settings.key_paths import flattened
from stream_ad.wording import counted, duration

CURVE_POINTS = 400
REVIEWED_MODELS = 200


class FigureLabel(NamedTuple):
    """How the report presents one of the summary's figures."""

    title: str
    meaning: str
    better: int  # 1 if higher is better, -1 if lower, 0 if neither
    format_spec: str = ".3f"  # or "duration", for a number of seconds, or "rate", for calls a month


FIGURES = {
    "calls": FigureLabel("Calls", "Times that an operator would have been called, by any kind of alarm", 0, ","),
    "calls_per_month": FigureLabel("Calls a month", "For one asset, over its time after the warm-up", 0, "rate"),
    "false_calls_per_month": FigureLabel("False calls a month", "Those away from the labelled faults", -1, "rate"),
    "events_caught": FigureLabel("Events caught", "Labelled faults during which the alarm was on", 1, ","),
    "mean_delay_s": FigureLabel("Mean delay", "From a caught fault's start to its first row in alarm", -1, "duration"),
    "longest_delay_s": FigureLabel("Longest delay", "Of the caught faults", -1, "duration"),
    "false_alarms": FigureLabel("False alarms", "Alarms that touch no labelled fault", -1, ","),
    "false_alarms_per_day": FigureLabel("False alarms per day", "For one asset, over its healthy time", -1, ",.3g"),
    "healthy_share_in_alarm": FigureLabel("Healthy rows in alarm", "Includes alarms that outlast a fault", -1, ".1%"),
    "precision": FigureLabel("Precision", "Of the rows in alarm, those that are faulty", 1),
    "recall": FigureLabel("Recall", "Of the faulty rows, those in alarm", 1),
    "f1": FigureLabel("F1", "The harmonic mean of precision and recall", 1),
    "auprc": FigureLabel("AUPRC", "Average precision of the score, over all thresholds", 1),
    "auroc": FigureLabel("AUROC", "The chance that a faulty row outscores a healthy one", 1),
    "precision_at_10": FigureLabel("Precision at 10", "Of the ten highest scores, those on faulty rows", 1, ".1f"),
    "failures_warned": FigureLabel("Failures warned of", "Logged failures with a call in their warning window", 1, ","),
    "median_lead_s": FigureLabel("Median warning", "From the first call in the window to the failure", 1, "duration"),
    "calls_for_nothing": FigureLabel("Calls for nothing", "Those that no logged failure followed in time", -1, ","),
    "alarms": FigureLabel("Anomaly alarms", "Unbroken stretches in alarm", 0, ","),
    "alarms_per_day": FigureLabel("Alarms per day", "For one asset, over its watched time", 0, ",.3g"),
    "share_in_alarm": FigureLabel("Time in alarm", "Of the scored rows; a lasting change does not count", 0, ".1%"),
    "share_not_watched": FigureLabel("Time not watched", "Warm-ups, stops and gaps", 0, ".1%"),
}
HEADLINES = ("calls", "calls_per_month", "share_in_alarm", "alarms", "share_not_watched")
LABELLED_HEADLINES = (
    "calls_per_month",
    "share_in_alarm",
    "events_caught",
    "mean_delay_s",
    "precision",
    "recall",
    "share_not_watched",
)
FAILURE_HEADLINES = ("failures_warned", "median_lead_s", "calls_for_nothing")
OUT_OF = {"events_caught": "events", "failures_warned": "failures_judged", "calls_for_nothing": "calls"}


def render(summary: dict[str, Any], trials: Sequence[Trial], models: TriedModels | None) -> Iterator[str]:
    """The page, in pieces, so that the charts of a large fleet are never one string."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.from_string(_page_file("report.html"))
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")

    results = [result for result in (summary, summary["compared"]) if result]  # [trial]
    metrics = [result["metrics"] for result in results]
    comparable = results[-1].get("same_rows", False)
    rows = {key: _figure_row(key, metrics, comparable) for key in FIGURES if any(key in own for own in metrics)}
    headline_keys: tuple[str, ...] = LABELLED_HEADLINES if "events_caught" in rows else HEADLINES
    if summary["failure_log"]:
        headline_keys = (*FAILURE_HEADLINES, *(key for key in headline_keys if key not in ("calls", "alarms")))
    if all(own["calls_per_month"] is None for own in metrics):  # too short a time for a rate
        headline_keys = tuple(dict.fromkeys(key.removesuffix("_per_month") for key in headline_keys))
    assets = summary["assets"]
    return template.generate(
        summary=summary,
        results=results,
        counted=counted,
        causes=causes,
        kinds=kinds,
        rate=rate,
        rule_in_words=rule_in_words,
        score_sentences=score_sentences,
        call_sentences=call_sentences,
        comparable=comparable,
        start=_to_the_minute(min(asset["start"] for asset in assets.values())),
        end=_to_the_minute(max(asset["end"] for asset in assets.values())),
        accept_after=summary["accept_after_s"] and duration(summary["accept_after_s"] * 1000),
        rows=rows,
        reviews=_reviews(models, trials[0]) if models else [],
        headlines=[rows[key] for key in headline_keys if key in rows],
        settings=_settings([result["settings"] for result in results]),
        overview={
            "curves": [_curve(trial) for trial in trials],
            "failureLog": summary["failure_log"],
            "failures": _failures(results, summary["failure_log"]),
            "assets": [{"name": asset, "results": [result["assets"][asset] for result in results]} for asset in assets],
        },
        charts=([trial.charts.assets.get(asset) for trial in trials] for asset in assets),
        style=_page_file("report.css"),
        scripts=[plotly, *map(_page_file, ("sensors.js", "trends.js", "failures.js", "report.js"))],
    )


def _reviews(models: TriedModels, trial: Trial) -> list[ModelReview]:
    """Of each model that was deployed, as it was. Times are in UTC, as everywhere on the page."""
    deployed = {
        model.id: replace(model, card=trial.deployments[asset].card) for asset, model in models.by_asset.items()
    }
    return [review(model, "UTC") for model in islice(deployed.values(), REVIEWED_MODELS)]


def _page_file(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _to_the_minute(iso_time: str) -> str:
    return iso_time[:16].replace("T", " ")


def _figure_row(key: str, metrics: list[dict[str, Any]], comparable: bool) -> dict[str, Any]:
    """One figure of each configuration. Only if they scored the same rows can one be called the better."""
    figure = FIGURES[key]
    texts = []
    merits = []
    for own in metrics:
        value = own.get(key)
        out_of = f" of {own[OUT_OF[key]]:,}" if OUT_OF.get(key) in own else ""
        texts.append(_formatted(value, figure.format_spec) + out_of)
        if value is not None:
            merits.append(figure.better * value)
    visibly_differ = len(set(merits)) == len(set(texts)) == 2
    winner = merits.index(max(merits)) if comparable and visibly_differ else None
    remarks = [_remark(key, own) for own in metrics]
    return {"figure": figure, "texts": texts, "remarks": remarks, "winner": winner}


def _remark(key: str, metrics: dict[str, Any]) -> str:
    """What a headline's figure is to be held against."""
    if key == "calls_per_month" and metrics["budget_per_month"] is not None:
        return f"the budget is {metrics['budget_per_month']:g}"
    if key == "failures_warned" and metrics["warned_at_random"] is not None:
        return f"{metrics['warned_at_random']:.1f} by calling at random"
    if key == "calls_for_nothing" and metrics["calls_for_nothing_per_month"] is not None:
        return f"{rate(metrics['calls_for_nothing_per_month'])} a month"
    return ""


def _failures(results: list[dict[str, Any]], log: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Each logged failure, with what each configuration made of it."""
    if log is None:
        return []
    return [
        {key: by_trial[0][key] for key in ("asset", "time", "description")}
        | {"results": [own | {"verdict": verdict(own), "circumstances": circumstances(own, log)} for own in by_trial]}
        for by_trial in zip(*(result["failures"] for result in results), strict=True)
    ]


def _formatted(value: float | None, format_spec: str) -> str:
    if value is None:
        return "–"
    if format_spec == "duration":
        return duration(value * 1000)
    if format_spec == "rate":
        return rate(value)
    if format_spec == ",.3g" and value >= 100:  # which could otherwise get an exponent
        return format(value, ",.0f")
    return format(value, format_spec)


def _curve(trial: Trial) -> dict[str, Any] | None:
    """The contrastive accuracy plot, thinned to `CURVE_POINTS`."""
    if (curve := trial.histogram.curve()) is None:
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
    """Each setting's value in each configuration. Those of sensors are shown by asset, so here only if they differ."""
    flat = [_as_texts(configuration) for configuration in configurations]
    keys = dict.fromkeys(key for configuration in flat for key in configuration)
    values = {key: [configuration.get(key, "unset") for configuration in flat] for key in keys}
    return {key: own for key, own in values.items() if ".sensors." not in key or len(set(own)) > 1}


def _as_texts(configuration: dict[str, Any]) -> dict[str, str]:
    """The text of each setting that is set, by its dotted key."""
    return {
        ".".join(path): ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for path, value in flattened(configuration).items()
        if value is not None
    }
