"""Tells a file's format by the end of its name."""

from pathlib import Path

from stream_ad.recordings.formats.text import COMPRESSIONS

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson")
LABVIEW_TEXT = (".lvm",)
TDMS = (".tdms",)
WAV = (".wav", ".bwf", ".rf64")
SAMPLE_SUFFIXES = (*LABVIEW_TEXT, *TDMS, *WAV)
SUFFIXES = (
    ".csv",
    ".tsv",
    *WORKBOOKS,
    *PARQUET,
    *JSON_LINES,
    *SAMPLE_SUFFIXES,
)  # of the files in a folder that are read


def without_compression(path: Path) -> Path:
    """`pump.csv` for `pump.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def format_suffix(path: Path) -> str:
    """`.csv` for `pump.CSV.gz`."""
    return without_compression(path).suffix.lower()


def names_a_file(argument: str) -> bool:
    """Whether an argument that could be something else is a table's file, perhaps a mistyped one."""
    return format_suffix(Path(argument)) in SUFFIXES or Path(argument).is_file()


def is_json(path: Path) -> bool:
    return format_suffix(path) in (*JSON_LINES, ".json")
