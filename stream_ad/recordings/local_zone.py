"""Makes the zone that the recordings state the zone of what goes with them: labels, logs, flags and the calendar.

People write those on the same clock as the recording. A zone that is set comes first.
"""

from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.settings import Settings
from stream_ad.wording import listed


def adopt_local_zone(recordings: Recordings) -> None:
    """Once the files are read: take their zone as `recording.timezone` if they agree on it, and warn if they do not."""
    zones = {source.local_zone or "UTC" for source in recordings.sources}
    if len(zones) > 1:
        consequence = "labels, logs and the calendar are taken to be in UTC; give their zone with --timezone"
        warning = f"they are in {listed(sorted(zones))}, so {consequence}"
        recordings.sources.append(SourceNotes("the files", warnings=[warning]))
    elif zones - {"UTC"}:
        recordings.local_zone = zones.pop()
        recordings.settings = in_local_zone(recordings.settings, recordings)


def in_local_zone(settings: Settings, recordings: Recordings) -> Settings:
    """The settings with the recordings' own zone, if they have one and the settings name none."""
    if recordings.local_zone is None or "timezone" in settings.recording.model_fields_set:
        return settings
    recording = settings.recording.model_copy(update={"timezone": recordings.local_zone})
    return settings.model_copy(update={"recording": recording})
