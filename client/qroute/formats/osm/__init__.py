"""Reads an OpenStreetMap extract as the graph of one kind of traveller.

osmium rewrites the file as lines (`opl`), from which the roads, their nodes and the restrictions
are picked (`roads`, `nodes`, `relations`). A profile gives their tags a meaning (`access`,
`passage`). The roads are cut at their junctions (`chains`) and become edges (`streets`), and turn
rules are laid over those (`restrictions`, `obstacles`).
"""

from qroute.formats.osm.profiles import BIKE, CAR, FOOT, Profile
from qroute.formats.osm.reading import read

__all__ = ["BIKE", "CAR", "FOOT", "Profile", "read"]
