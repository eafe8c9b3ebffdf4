"""Checks of how someone else's endpoint lays out its payloads and its ring."""

from qpulink.devices.checks import whole_number
from qpulink.errors import MarshalError, UsageError
from qpulink.wire.signature import Signature
from qpulink.wire.types import Shape

_HEADER = 24


def check_layout(layout: str) -> bool:
    """Whether it is the packed one."""
    if layout not in ("aligned", "packed"):
        raise UsageError(
            f"layout must be 'aligned' or 'packed', not {layout!r}. A callback that takes and returns bytes "
            "is raw in either."
        )
    return layout == "packed"


def check_packable(signature: Signature) -> None:
    for types in (signature.parameters, signature.results):
        if sum(type_.shape in (Shape.LIST, Shape.ARRAY) for type_ in types) > 1:
            raise MarshalError("the packed layout has no counts, so it carries one vector each way at most")


def check_ring(slots: int, slot_size: int, most_slots: int = 4096) -> tuple[int, int]:
    slots = whole_number("slots", slots, least=1)
    slot_size = whole_number("slot_size", slot_size, least=_HEADER)
    if slots > most_slots or slot_size > 1 << 16:
        raise UsageError(
            f"a ring has at most {most_slots} slots, of at most 65536 bytes; got {slots} of {slot_size}"
        )
    return slots, slot_size
