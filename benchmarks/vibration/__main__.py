"""Print the table of docs/vibration.md: `python -m benchmarks.vibration`."""

import argparse

import torch

from benchmarks.tables import show
from benchmarks.vibration.trials import FAULTS, HEALTHY_S, Outcome, random_machine, trial

SETTINGS = ("default", "geometry")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1000, help="the features were designed on seeds below 1000")
    parser.add_argument("--warmup", type=int, default=1000, help="in rows, of one second each")
    parser.add_argument("--misses", action="store_true", help="also print each case that was not named rightly")
    chosen = parser.parse_args()
    torch.set_num_threads(1)

    outcomes = []
    for seed in range(chosen.first_seed, chosen.first_seed + chosen.machines):
        own = trial(seed, chosen.warmup)
        outcomes += own
        if chosen.misses:
            print(seed, random_machine(seed), flush=True)
            for miss in (each for each in own if each.false_calls or not each.right & set(each.named[:1])):
                print("   ", miss)

    show([_table_row(outcomes, settings, fault, chosen.machines) for fault in FAULTS for settings in SETTINGS])
    hours = chosen.machines * HEALTHY_S / 3600
    for settings in SETTINGS:
        false_calls = sum(each.false_calls for each in outcomes if (each.settings, each.fault) == (settings, FAULTS[0]))
        print(f"{settings}: {false_calls} false calls in {hours:.1f} healthy hours")


def _table_row(outcomes: list[Outcome], settings: str, fault: tuple[str, float], machines: int) -> dict[str, str]:
    found = [each for each in outcomes if (each.settings, each.fault) == (settings, fault) and each.named]
    return {
        "fault": fault[0].replace("_", " "),
        "added RMS": f"{fault[1]:.0%}",
        "settings": settings,
        f"found, of {machines}": str(len(found)),
        "its band first": str(sum(each.named[0] in each.right for each in found)),
        "its band named": str(sum(bool(each.right & set(each.named)) for each in found)),
        "the resonance first": str(sum(each.named[0] in each.resonance for each in found)),
    }


if __name__ == "__main__":
    main()
