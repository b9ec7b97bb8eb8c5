"""The files that the manual's commands name. Add here whatever a new example reads."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from producers.simulator import Plant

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
    for name, factor in {"plant.toml": 1, "now.toml": 1, "proposed.toml": 1.5}.items():
        (folder / name).write_text(f"[monitor]\nlimit_factor = {factor}\n")
