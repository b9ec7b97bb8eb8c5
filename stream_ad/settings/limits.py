"""The sizes past which input is refused."""

from pydantic import PositiveFloat, PositiveInt

from stream_ad.settings.section import Section


class LimitSettings(Section):
    """The `[limits]` table. A refusal names the setting that caused it."""

    message_bytes: PositiveInt = 1_000_000
    """The size of one message."""
    sensors: PositiveInt = 1_000
    """Sensors of one asset."""
    assets: PositiveInt = 20_000
    """Assets of one scorer or backtest."""
    name_length: PositiveInt = 200
    """Characters in the name of an asset or a sensor."""
    model_bytes: PositiveInt = 64_000_000
    """The size of one asset's model, as it is deployed."""
    future_s: PositiveFloat = 86_400
    """How far a reading's time may be ahead of the log's clock."""
