"""Reads trips as fleets export them: a row for each trip, a row for each GPS fix, or GPX.

A bad row costs its own trip or fix and no more. A file that could mean two things is refused.
"""

from qroute_service.trip_files.entries import DateOrderNeeded, Entry, Skipped, TripFile
from qroute_service.trip_files.options import Options
from qroute_service.trip_files.reading import read_trips

__all__ = ["DateOrderNeeded", "Entry", "Options", "Skipped", "TripFile", "read_trips"]
