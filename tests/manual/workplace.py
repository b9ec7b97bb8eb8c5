"""The files that the manual's commands name. Add here whatever a new example reads."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import soundfile

from producers.simulator import Plant
from tests.plants import plant

ROWS = 560
PLANT = Plant(size=2, healthy_rows=500, start_ms=round(datetime(2026, 3, 1, 8, tzinfo=UTC).timestamp() * 1000))


def lay_out(folder):
    """`pump-1` has a blocked valve over its last rows."""
    times = pd.to_datetime(PLANT.times_ms(0, ROWS), unit="ms", utc=True)
    pump, conveyor = (
        pd.DataFrame(values, times.rename("time"), sensors)
        for values, sensors in zip(PLANT.values(0, ROWS), PLANT.sensors, strict=True)
    )
    fault = PLANT.faults(ROWS)[0]
    (folder / "history").mkdir()
    for name in ("export.csv", "pump-7.csv", "history/pump-7.csv"):
        pump.to_csv(folder / name)
    conveyor.to_csv(folder / "history/conveyor-1.csv")
    pump.assign(anomaly=(np.arange(ROWS) >= fault.start).astype(int), changepoint=0).to_csv(folder / "pump.csv")
    (folder / "faults.csv").write_text(f"asset,start,end\npump-7,{times[fault.start].isoformat()},\n")
    (folder / "failures.csv").write_text(f"asset,time,description\npump-7,{times[-1].isoformat()},Valve blocked\n")
    _lay_out_a_farm(folder)
    soundfile.write(folder / "fan-1.wav", np.random.default_rng(0).normal(0, 0.1, 320 * 500), samplerate=500)
    for name, factor in {"plant.toml": 1, "now.toml": 1, "proposed.toml": 1.5}.items():
        (folder / name).write_text(f"[monitor]\nlimit_factor = {factor}\n")


def _lay_out_a_farm(folder):
    """Two years of one turbine, by the day."""
    (folder / "farm").mkdir()
    days = pd.date_range("2024-01-01", "2025-12-31", name="time", tz="UTC")
    pd.DataFrame(plant(len(days), sensors=2), days, ["wind", "oil_temp"]).to_csv(folder / "farm/T01.csv")
    (folder / "log.csv").write_text("asset,time,description\nT01,2025-08-11,Oil pump damaged\n")
    (folder / "farm.toml").write_text('[monitor]\ninputs = ["wind"]\n')
