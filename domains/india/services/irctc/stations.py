"""A station goes by its city's name, so that a code or an older name is the same call."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from viveka.authoring import Slug

_OTHER_NAMES = {
    "Agra": ("agc", "agra cantt"),
    "Ahmedabad": ("adi",),
    "Bengaluru": ("sbc", "ypr", "bangalore", "ksr bengaluru"),
    "Bhopal": ("bpl",),
    "Chennai": ("mas", "madras"),
    "Delhi": ("ndls", "dli", "nzm", "new delhi", "dilli"),
    "Howrah": ("hwh", "kolkata", "calcutta"),
    "Jaipur": ("jp",),
    "Kanpur": ("cnb",),
    "Lucknow": ("lko",),
    "Mumbai": ("csmt", "mmct", "bct", "ltt", "bombay"),
    "Nagpur": ("ngp",),
    "Patna": ("pnbe",),
    "Prayagraj": ("pryj", "allahabad"),
    "Solapur": ("sur",),
    "Surat": ("st",),
    "Vadodara": ("brc", "baroda"),
    "Varanasi": ("bsb", "banaras"),
    "Vijayawada": ("bza",),
}
_CITY = {other: city for city, others in _OTHER_NAMES.items() for other in others}


def _city(station: str) -> str:
    name = " ".join(station.split())
    for suffix in (" junction", " jn", " central"):
        name = name.removesuffix(suffix)
    return _CITY.get(name) or name.title()


Station = Annotated[Slug, AfterValidator(_city)]
