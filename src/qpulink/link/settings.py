"""What a user can say about a link, and what a link reports."""

import ipaddress
import numbers
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any, Self

from qpulink.errors import LinkError, UsageError

MTUS = (256, 512, 1024, 2048, 4096)
_NETWORK_OPTIONS = {"address", "mtu", "peer_timeout", "faults"}
OPTIONS_BY_LINK = {
    "shm": set[str](),
    "roce": _NETWORK_OPTIONS,
    "verbs": _NETWORK_OPTIONS | {"card", "card_port", "gid_index"},
    "udp": _NETWORK_OPTIONS,
}


@dataclass(frozen=True, kw_only=True)
class Faults:
    """What a link does on purpose to each message that either end sends, as probabilities."""

    loss: float = 0.0
    duplication: float = 0.0
    reordering: float = 0.0
    corruption: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("loss", "duplication", "reordering", "corruption"):
            _convert(self, name, float, 0, 1)
        _convert(self, "seed", int, 0, 2**64 - 1)


@dataclass(frozen=True)
class LinkSettings:
    """A link's name with options. It goes wherever the name does."""

    name: str
    _: KW_ONLY
    address: str | None = None  # this end's IPv4 address
    mtu: int | None = None  # the most data in a packet; the smaller end's counts
    peer_timeout: float = 5.0  # seconds of silence after which the peer is lost
    faults: Faults | None = None
    card: str | None = None
    card_port: int | None = None
    gid_index: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in OPTIONS_BY_LINK:
            raise LinkError(f"there is no link named {self.name!r}; there are: {', '.join(OPTIONS_BY_LINK)}")
        for option in fields(self)[1:]:
            if getattr(self, option.name) != option.default and option.name not in OPTIONS_BY_LINK[self.name]:
                raise UsageError(f"the '{self.name}' link has no option {option.name}")
        _convert(self, "peer_timeout", float, 0.2, 3600)
        for name, least, most in (("mtu", MTUS[0], MTUS[-1]), ("card_port", 1, 255), ("gid_index", 0, 255)):
            if getattr(self, name) is not None:
                _convert(self, name, int, least, most)
        if self.mtu not in (None, *MTUS):
            raise UsageError(f"mtu must be one of {', '.join(map(str, MTUS))}; got {self.mtu}")
        if not isinstance(self.faults, Faults | None) or not isinstance(self.card, str | None):
            raise UsageError("faults must be a ql.Faults, and card a name such as 'mlx5_0'")
        if self.address is not None and not _is_one_address(self.address):
            raise UsageError(f"a link's address is one of this host's IPv4 addresses; got {self.address!r}")

    @classmethod
    def _of(cls, link: "str | LinkSettings") -> "LinkSettings":
        return link if isinstance(link, LinkSettings) else cls(link)

    def _to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> Self:
        try:
            return cls(**{**data, "faults": data["faults"] and Faults(**data["faults"])})
        except (KeyError, TypeError) as error:
            raise LinkError(f"the peer's link settings are invalid: {error}") from None


@dataclass(frozen=True, kw_only=True)
class LinkCounters:
    """Messages so far, on a network link."""

    sent: int = 0
    received: int = 0  # whole, and from the peer
    retransmitted: int = 0  # because the peer said that they were missing
    probes: int = 0  # sent to ask what the peer has, after a silence
    duplicates: int = 0  # dropped, having arrived before
    out_of_order: int = 0  # arrived ahead of an earlier one
    corrupt: int = 0  # dropped for a bad checksum or form
    strangers: int = 0  # dropped for coming from elsewhere, or from an earlier connection
    refused: int = 0  # dropped for a bad key, bound or operation
    injected: int = 0  # faults that were made on purpose

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in asdict(self).items()})


def _convert(options: object, name: str, kind: type[int | float], least: float, most: float) -> None:
    """Checks a number, and stores it as a plain one."""
    value = getattr(options, name)
    is_number = isinstance(value, numbers.Integral if kind is int else numbers.Real)
    if not is_number or isinstance(value, bool) or not least <= value <= most:
        noun = "an integer" if kind is int else "a number"
        raise UsageError(f"{name} must be {noun} from {least} to {most}; got {value!r}")
    object.__setattr__(options, name, kind(value))


def _is_one_address(text: object) -> bool:
    try:
        return isinstance(text, str) and not ipaddress.IPv4Address(text).is_unspecified
    except ValueError:
        return False
