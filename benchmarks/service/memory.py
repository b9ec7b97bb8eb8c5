"""Does memory stay flat? Sends 10 million rows, with their faults and alarms, through a scorer and a writer.

python -m benchmarks.service.memory
python -m benchmarks.service.memory --assets 40 --warmup 100 --rows 100000    # short
"""

import statistics
import sys
import time

from benchmarks.service.rig import argument_parser, measured, resident_mb, rigged
from producers.simulator import Plant

WINDOW_ROWS = 50
TENTHS = 10
SETTLED = 2  # tenths that fill the buffers
ALLOWED_GROWTH = 1.10
SETTINGS = """
    scorer.snapshot_s = 30
    writer.around_alarm_s = 10  # every simulated asset has a fault each quarter of an hour
"""


def measure(rig, client, rows):
    """For each tenth of the rows, the median resident size of the scorer and of the writer."""
    scorer = rig.start("scorer", client)
    writer = rig.start("writer", client)
    for _ in range(TENTHS):
        sizes = []
        began = time.monotonic()
        for _ in range(rows // (TENTHS * rig.plant.size * WINDOW_ROWS)):
            rig.send(rig.next_windows(WINDOW_ROWS))
            rig.await_rows(writer, "writer_rows_total", (rig.rows - 2 * WINDOW_ROWS) * rig.plant.size)
            sizes.append((resident_mb(scorer), resident_mb(writer)))
        medians = [statistics.median(column) for column in zip(*sizes, strict=True)]
        print(
            f"{measured(scorer, 'rows_total'):12,.0f} rows {measured(scorer, 'transitions_total'):8,.0f} transitions "
            f"scorer {medians[0]:5.0f} MB  writer {medians[1]:5.0f} MB  {time.monotonic() - began:5.0f} s",
            flush=True,
        )
        yield medians
    rig.await_rows(writer, "writer_rows_total", rig.rows * rig.plant.size)


def main():
    parser = argument_parser(__doc__, assets=1000)
    parser.add_argument("--rows", type=int, default=10_000_000)
    arguments = parser.parse_args()
    with rigged(Plant(arguments.assets, healthy_rows=arguments.warmup), arguments.warmup, SETTINGS) as rig:
        tenths = list(measure(rig, arguments.client, arguments.rows))
    growth = [last / settled for settled, last in zip(tenths[SETTLED], tenths[-1], strict=True)]
    print(f"from the third tenth to the last: scorer ×{growth[0]:.3f}, writer ×{growth[1]:.3f}")
    sys.exit("FAILED: memory grew" if max(growth) > ALLOWED_GROWTH else 0)


if __name__ == "__main__":
    main()
