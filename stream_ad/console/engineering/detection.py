"""A model's card for the page: what it has learnt, and the smallest fault that it calls in each sensor."""

import re
from typing import Self

from pydantic import BaseModel, Field

from stream_ad.monitoring.models.cards import HistoryStretch, ModelCard, PlantingMethod
from stream_ad.monitoring.models.review import card_warnings, sensor_table

_ADVICE_ON_A_FLAG = re.compile(r"; [^;]*--[a-z]+(?=\.$)")  # the page has no flags


class ShownCard(BaseModel):
    """What `stream-ad model show` says of a model."""

    period_ms: float = Field(description="The time between two of its rows.")
    periods: tuple[HistoryStretch, ...] = Field(description="That it has learnt.")
    left_out: tuple[HistoryStretch, ...]
    unhealthy: tuple[HistoryStretch, ...] = Field(description="They look so, and were learnt all the same.")
    exported: bool = Field(description="It was taken from a running scorer, and has learnt a part of its last period.")
    columns: tuple[str, ...]
    sensors: list[tuple[str, ...]] = Field(description="A row of texts for each sensor, under `columns`.")
    planting: PlantingMethod | None = Field(description="How the smallest faults were measured, if they were.")
    warnings: list[str]
    notes: list[str]

    @classmethod
    def of(cls, card: ModelCard) -> Self:
        table = sensor_table(card)
        return cls(
            period_ms=card.period_ms,
            periods=card.periods,
            left_out=card.left_out,
            unhealthy=card.unhealthy,
            exported=card.origin == "exported",
            columns=table.columns,
            sensors=table.rows,
            planting=card.planting,
            warnings=card_warnings(card),
            notes=[_ADVICE_ON_A_FLAG.sub("", note) for note in card.notes],
        )


class Measurement(BaseModel):
    """What the model that watches an asset could detect when an engineer had that measured."""

    time_ms: int
    user: str
    card: ShownCard
    watching: str = Field(exclude=True)  # tells that model and its settings from any others
