"""Draws a `Compensation`: two bar charts of the inputs, above the output's lines."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from plotly.subplots import make_subplots

from stream_ad.arrays import Floats

PLOTTED_INPUTS = 20
_RED = "#c8322b"
_GREY = "#8d99ae"
_COLOURS_AND_DASHES = {"actual": ("#1f2933", "solid"), "predicted": (_GREY, "dot"), "compensated": (_RED, "solid")}


def draw(
    *,
    responsibility: dict[str, float],
    spread: dict[str, float],
    explained_alone: dict[str, float],
    outputs: dict[str, Floats],
    sentences: Sequence[str],
) -> Any:
    """A Plotly figure, with `sentences` as its title. `outputs` are the actual, predicted and compensated values."""
    names = list(responsibility)[:PLOTTED_INPUTS]
    ranks = list(range(len(names)))
    bars_height = 26 * len(names) + 40
    figure = make_subplots(
        rows=2,
        cols=2,
        specs=[[{}, {}], [{"colspan": 2}, None]],
        subplot_titles=["Responsibility", "Error that it could remove alone", "Output"],
        row_heights=[bars_height, 280],
        vertical_spacing=120 / (bars_height + 400),
    )

    bars = {"y": ranks, "orientation": "h", "showlegend": False, "textposition": "outside", "cliponaxis": False}
    in_spreads = [responsibility[name] / spread[name] for name in names]
    labels = [f"{responsibility[name]:+.3g}" if responsibility[name] else "0" for name in names]
    figure.add_bar(x=in_spreads, text=labels, marker_color=_RED, hoverinfo="x", row=1, col=1, **bars)
    shares = [explained_alone[name] for name in names]
    figure.add_bar(x=shares, texttemplate="%{x:.0%}", marker_color=_GREY, hoverinfo="x", row=1, col=2, **bars)

    for name, values in outputs.items():
        colour, dash = _COLOURS_AND_DASHES[name]
        line = {"color": colour, "dash": dash, "width": 1.5}
        figure.add_scatter(x=np.arange(1, len(values) + 1), y=values, name=name, line=line, row=2, col=1)

    # Names and sentences are escaped, since Plotly reads markup.
    title = "<br>".join(escape(sentence, quote=False) for sentence in sentences)
    title_height = 70 + 20 * len(sentences)
    reach = 1.25 * max(map(abs, in_spreads)) or 1
    input_axis = {"tickvals": ranks, "range": [len(names) - 0.5, -0.5], "showgrid": False}
    return figure.update_layout(
        template="plotly_white",
        title={"text": title, "font_size": 14, "x": 0.01, "y": 1, "yanchor": "top", "pad_t": 30},
        height=bars_height + title_height + 460,
        margin={"t": title_height, "b": 60},
        legend={"orientation": "h", "y": -0.1},
        xaxis={"title_text": "in spreads; labels are in the input's own unit", "range": [-reach, reach]},
        xaxis2={"tickformat": ".0%", "range": [0, 1.1]},
        xaxis3={"title_text": "row"},
        yaxis=input_axis | {"ticktext": [escape(name, quote=False) for name in names]},
        yaxis2=input_axis | {"showticklabels": False},
    )
