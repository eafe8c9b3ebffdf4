"""Loads pyverbs, and hides how its versions differ."""

import contextlib
import ctypes
import enum
import importlib
import os
from collections.abc import Iterator
from typing import Any

from qpulink import _native
from qpulink.errors import DeviceUnavailable, LinkError

ALTERNATIVE = "The 'roce' link sends the same packets, and needs neither pyverbs nor a card."


class Pyverbs:
    """Its modules, and its constants by their names in C."""

    def __init__(self) -> None:
        if not _native.HAS_VERBS:
            raise DeviceUnavailable(
                "this qpulink was built without libibverbs' headers, which the 'verbs' link needs. Install "
                "libibverbs-dev (or rdma-core-devel), then rebuild from qpulink's source with "
                f"`pip install --force-reinstall --no-deps --no-cache-dir .`. {ALTERNATIVE}"
            )
        try:
            self.addr, self.base, self.cq = _module("addr"), _module("base"), _module("cq")
            self.device, self.mr, self.pd = _module("device"), _module("mr"), _module("pd")
            self.qp = _module("qp")
            self.Error: type[Exception] = _module("pyverbs_error").PyverbsError
            self._constants = _constants()
        except ImportError as error:
            raise DeviceUnavailable(
                f"the 'verbs' link needs pyverbs, which cannot be imported ({error}). Install your "
                "distribution's python3-pyverbs, and make the virtual environment with "
                f"--system-site-packages. {ALTERNATIVE}"
            ) from None

    def constant(self, *names: str) -> int:
        """The value of `IBV_<name>`, or the union of several flags."""
        return sum(int(self._constants[f"IBV_{name}"]) for name in names)

    @contextlib.contextmanager
    def reporting(self, action: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except (self.Error, OSError) as error:
            raise LinkError(f"cannot {action}: {error}{advice}") from None

    def pointer(self, wrapper: Any, name: str) -> int:
        """To the C structure behind a `PD`, a `CQ` or a `QP`, whose first field it is."""
        if hasattr(self.qp.QP, "qp"):  # from version 61; before it, reading `pd` or `cq` may crash
            return int(getattr(wrapper, name))
        return ctypes.c_size_t.from_address(id(wrapper) + self.base.PyverbsCM.__basicsize__).value


class _Registration(ctypes.Structure):
    """`struct ibv_mr`."""

    _fields_ = (
        *((name, ctypes.c_size_t) for name in ("context", "pd", "addr", "length")),
        *((name, ctypes.c_uint32) for name in ("handle", "lkey", "rkey")),
    )


class ZeroBasedRegion:
    """Like pyverbs' `MR`, but a peer finds its first byte at address 0, which pyverbs cannot arrange."""

    def __init__(self, domain: int, length: int, access: int, address: int) -> None:
        self._library = ctypes.CDLL("libibverbs.so.1", use_errno=True)
        register = self._library.ibv_reg_mr_iova
        register.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint64, ctypes.c_int
        register.restype = ctypes.POINTER(_Registration)
        self._region = register(domain, address, length, 0, access)
        if not self._region:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        self.lkey: int = self._region.contents.lkey
        self.rkey: int = self._region.contents.rkey

    def close(self) -> None:
        self._library.ibv_dereg_mr(self._region)


def _module(name: str) -> Any:
    return importlib.import_module(f"pyverbs.{name}")


def _constants() -> dict[str, Any]:
    try:
        return dict(vars(_module("enums")))
    except ModuleNotFoundError:  # later versions have another module, with a class for each enumeration
        found = vars(_module("libibverbs_enums")).values()
        kinds: list[Any] = [kind for kind in found if isinstance(kind, enum.EnumType)]
        return {name: value for kind in kinds for name, value in kind.__members__.items()}
