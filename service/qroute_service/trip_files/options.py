"""What a file of trips may leave in doubt."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from qroute import InvalidRequest
from qroute.errors import quoted


@dataclass(frozen=True, kw_only=True)
class Options:
    needs_costs: bool = True
    """False for a forecast or a match, which pass over a column of costs."""
    needs_hours: bool = True
    """False for a match, where times only put the fixes in order."""
    timezone: str | None = None
    day_first: bool | None = None
    trip_column: str | None = None
    nodes_column: str | None = None
    edges_column: str | None = None
    cost_column: str | None = None
    time_column: str | None = None
    end_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        _ = self.zone

    @property
    def zone(self) -> ZoneInfo | None:
        try:
            return None if self.timezone is None else ZoneInfo(self.timezone)
        except LookupError, ValueError, OSError:
            raise InvalidRequest(
                f"there is no time zone {quoted(self.timezone)}; give one such as Europe/Lisbon"
            ) from None
