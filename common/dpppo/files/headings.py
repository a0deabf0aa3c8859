"""What a heading is about. Every word that the reader knows is here, for what a column's values can't tell."""

from __future__ import annotations

import re

from dpppo.files.options import KINDS, Kind


def heading_key(heading: str) -> str:
    """'Path loss (dB)' and 'path_loss_db' have the same. A heading of symbols alone is its own."""
    return re.sub(r"[\W_]", "", heading.casefold()) or heading.strip("#")


OPTIONAL = ("snapshot", "channel", "serving_ap", "min_rate_bps", "cache_weight", "ap_power_w", "reference_power_dbm")
ROLES = {heading_key(role): role for role in ("user", "ap", *OPTIONAL, *KINDS)}
ROLES |= {"ue": "user", "ueid": "user", "apid": "ap"}
WEIGHT_NAMES = ("weight", "priority")  # for cache_weight

SUMMARY = "totals?|grandtotal|sum|mean|average|avg|median|minimum|maximum"
UNIT = "m|km|cm|ft|s|ms|%|deg|degrees|°[cf]?|[kmg]?hz|[kmg]?bps|[kmg]?bit/s"
_AXIS = "{0}m?|{0}(pos|coord)[a-z]*|(pos|position|coord|coordinate|loc|location|ue|user|rx){0}m?"

# A heading has the first topic that fits: by its whole key, by a word or a unit, or by part of its key.
_BY_KEY = {
    "place": "(loc|location|place|point|spot|position|rp|refpoint|referencepoint|label|name)(id|name|no)?",
    "owner": "(user|ue|device|phone|client|sensor|tag|rx|receiver|room|zone|space|site)(id|name|no)?|id",
    "index": "index|row|no|unnamed0|",
    "scan": "(scan|sample|reading|fingerprint|measurement)(id|no)?",
    "time": "(date)?time.*|.*(stamp|seen)|date|epoch|ts?",
    "storey": "(floor|building)(id|name|no)?",
    "remark": "(note|comment|remark|description)s?",
    "latitude": "(gps|current|site|cell)?lat(itude)?(deg|degrees|dd)?",
    "longitude": "(gps|current|site|cell)?(lon|lng|long|longitude)(deg|degrees|dd)?",
    **{axis: _AXIS.format(axis) for axis in "xyz"},
    "quantity": f"{SUMMARY}|min|max|best|strongest|dist|height",
}
_QUANTITY_WORDS = "distance|altitude|speed|noise|snr|sinr|rsrq|freq|frequency|latitude|longitude|lat$|lon$|tx ?power"
_BY_PART = {
    "measure": "rsrp|rssi|(?<!b)rss|pathloss|loss|gain|level|lev|signal|strength|power|dbm",
    "cell": "physicalcell|physcell|cell|pci|psc|ecgi|eci|nci|cgi|cid|^ci$",
    "mast": "enodeb|enb|gnodeb|gnb|node|sector",
    "station": "bssid|mac|beacon|gateway|anchor|accesspoint|basestation|transmitter|^tx|^bs|ap",
}

NAMES = {"place", "owner", "index", "scan"}  # what may name a row
LABELS = NAMES | {"time", "storey", "remark"}
QUANTITIES = {"latitude", "longitude", "x", "y", "z", "quantity"}
SENDERS = {"cell", "mast", "station"}

# These may head a side column as well as an AP's: 'room temp', but also 'Battery room'.
_SIDE_WORDS = (
    "temp|temperature|hum|humidity|rh|pressure|battery|height|alt|elevation|depth|angle|azimuth|bearing|heading"
    "|orientation|accuracy|range|dist|light|lux|rain|wind|load|count|walls|id|index|number|easting|northing"
    "|class|target|category|group|age|year|month|day|hour"
)
_FILLER = "serving|primary|identity|id|name|address|addr|raw|hex|received|rx|ss|db|value"
_KIND_WORDS: dict[str, Kind] = {"rsrp": "rsrp_dbm", "rss": "rssi_dbm", "loss": "path_loss_db", "gain": "gain"}


def topic_of(heading: str) -> str | None:
    key = heading_key(heading)
    if key.isdigit():  # a table with no header has hundreds of these
        return None
    if topic := next((topic for topic, pattern in _BY_KEY.items() if re.fullmatch(pattern, key)), None):
        return topic
    if _has_word(heading, _QUANTITY_WORDS) or re.search(rf"[(\[]({UNIT})[)\]]", heading.casefold()):
        return "quantity"
    return next((topic for topic, pattern in _BY_PART.items() if re.search(pattern, key)), None)


def names_aps(heading: str) -> bool:
    """Such as 'BSSID' or 'Cell name'. A bare 'MAC' or 'node' may as well be a user's."""
    return topic_of(heading) in SENDERS and not link_of(heading) and not re.match("mac|node", heading_key(heading))


def ap_coordinate_of(heading: str) -> str | None:
    """'x' for ap_x, and 'latitude' for 'Cell lat'."""
    owned = re.fullmatch("(ap|accesspoint|cell|site|bs|tx|gateway|beacon|anchor)(.+)", heading_key(heading))
    topic = topic_of(owned[2]) if owned else None
    return topic if topic in ("x", "y", "latitude", "longitude") else None


def has_side_word(heading: str) -> bool:
    return _has_word(heading, _SIDE_WORDS)


def _has_word(heading: str, wanted: str) -> bool:
    """The words of 'roomTemp2 (C)' are room, temp and c."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading).casefold())
    return bool(re.search(rf"\b({wanted})\b", " ".join(words)))


def kind_of(heading: str) -> Kind | None:
    """None for a measure of any kind, such as 'level'."""
    key = heading_key(heading)
    kind = next((kind for word, kind in _KIND_WORDS.items() if word in key), None)
    return "gain_db" if kind == "gain" and key.endswith("db") else kind


def link_of(heading: str) -> str:
    """What ties a sender to its measure: 'n1' for n1_pci, NCell1 and NRxLev1, and '' for cell_id and serving_rsrp."""
    key = re.sub("neighbou?r|neigh|nbr(?!s)|^nb", "n", heading_key(heading))
    return re.sub("|".join((*_BY_PART.values(), _FILLER)), "", key)
