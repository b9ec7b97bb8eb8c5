"""What a column's heading suggests about its role, in the words of common historians and of several languages.

These words never decide a role alone. They settle how much evidence a column needs, and what it is then used for.
"""

import re
import unicodedata

from stream_ad.recordings.names import fold_heading

_OF_IDENTITY = r"(?:id|uid|uuid|name|no|nr|num|number|nummer|code|key|serial|alias|path)"
_ASSET = re.compile(
    r"(?:asset|machine|device|dev|equipment|station|site|plant|factory|facility|location|building|room|zone|area|cell|"
    r"line|unit|(?:wind)?turbine|wtg|pump|motor|engine|compressor|chiller|boiler|inverter|generator|tank|well|meter|"
    r"vehicle|robot|logger|gateway|node|host|server|instance|serial|measurement|"
    r"anlage|maschine|gerat|standort|linie|pumpe|raum|maquina|equipo|estacion|planta|linea|macchina|impianto|ligne|"
    rf"equipement|appareil|设备|站点){_OF_IDENTITY}?"
)
_TAG = re.compile(
    r"(?:tag|var|variable|field|sensor|signal|metric|measure|measurand|point|pipoint|datapoint|item|channel|parameter|"
    r"param|property|attribute|series|timeseries|entity|statistic|topic|telemetry|quantity|register|"
    r"messstelle|messpunkt|messgrosse|datenpunkt|kanal|capteur|grandeur|senal|etiqueta|sensore|segnale|"
    rf"тег|параметр|测点|位号){_OF_IDENTITY}?|name|key|alias|path|displayname|nodeid"
)
_LABEL = re.compile(
    r"(?:operating|operation|op|run|machine|work|data|alarm|fault|error|event)?"
    r"(?:mode|state|status|shift|crew|team|operator|user|batch|lot|order|recipe|product|grade|step|phase|stage|cycle|"
    r"comment|note|remark|message|annotation|quality|flag|label|class|anomaly|alarm|fault|error|event|result|dst|"
    r"modus|betriebsart|zustand|schicht|charge|auftrag|rezept|kommentar|bemerkung|qualitat|etat|commentaire|qualite|"
    rf"modo|estado|turno|lote|comentario|calidad)s?(?:{_OF_IDENTITY}|type|text)?"
)
_TYPE = r"(?:double|dbl|float|real|long|bigint|int|integer|bool|boolean|num|numeric|number)"
_VALUE = re.compile(
    rf"(?:measure|measured|metric|property|point|sensor|tag|var|process|raw|{_TYPE})?(?:value|val|v){_TYPE}?|reading|"
    r"(?:mess|ist)?wert|valeur|mesure|valor|valore|waarde|varde|verdi|arvo|wartosc|hodnota|значение|值|数值|値"
)
_REMARK = re.compile(
    r".*(?:quality|status|offset|nanos|flags?)(?:code)?|qualitat|qualite|calidad|validity|questionable|substituted|"
    r"annotated|good|table|id|index|"
)


def suggests_assets(heading: str) -> bool:
    """As `station` and `Turbine ID` do."""
    return bool(_ASSET.fullmatch(_plain(heading)))


def suggests_tags(heading: str) -> bool:
    """As `entity_id` and `Messstelle` do."""
    return bool(_TAG.fullmatch(_plain(heading)))


def suggests_identifiers(heading: str) -> bool:
    """Whether numbers under the heading may name things, as under `unit` or `Kessel Nr.`."""
    return suggests_assets(heading) or suggests_tags(heading) or names_no_quantity(heading)


def names_no_quantity(heading: str) -> bool:
    """Whether numbers under it can hardly be measurements, as under `station` or `pump ID`, and unlike `tank`."""
    ends_like_an_id = re.search(r"(?i:(?:^|[\s_.-])(?:id|no|nr|number|#)\.?)$|[a-z]I[Dd]$", heading)
    return bool(ends_like_an_id) or _plain(heading) in ("unit", "station", "site", "line", "turbine", "host", "plant")


def suggests_labels(heading: str) -> bool:
    """Whether the column is likely to describe the rows of one series, as `mode`, `shift` and `comment` do."""
    return bool(_LABEL.fullmatch(_plain(heading)))


def suggests_values(heading: str) -> bool:
    """Whether the heading says no more than "value", as `Wert`, `dbl_v` and `measure_value::double` do."""
    return bool(_VALUE.fullmatch(_plain(heading)))


def suggests_remarks(heading: str) -> bool:
    """Whether numbers under the heading are about a value, and are no measurements themselves."""
    return bool(_REMARK.fullmatch(_plain(heading)))


def _plain(heading: str) -> str:
    """The folded heading without accents."""
    letters = unicodedata.normalize("NFKD", fold_heading(heading))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
