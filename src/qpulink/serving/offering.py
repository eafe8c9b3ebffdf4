"""A server's callbacks, and the threads that answer with them."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qpulink import _native
from qpulink.devices.callback import BAD_REQUEST, BAD_RESULT, Callback
from qpulink.devices.callback_trait import CallbackTrait
from qpulink.devices.cpu import CPU
from qpulink.devices.layouts import check_packable
from qpulink.devices.service import Service
from qpulink.errors import MarshalError, UsageError

_LOG = logging.getLogger("qpulink.serve")


class Offering:
    """It follows the devices, whose callbacks may be added or replaced meanwhile."""

    def __init__(self, devices: Sequence[CallbackTrait], is_packed: bool) -> None:
        self._is_packed = is_packed
        self._built_in = _rpc_increment()
        self._callbacks = {self._built_in._function_id: self._built_in}
        self._listeners: list[Callable[[], None]] = []
        self._lock = threading.RLock()
        for device in devices:
            for callback in device.callbacks.values():
                self.add(callback)

    def add(self, callback: Callback[..., Any]) -> None:
        with self._lock:
            other = self._callbacks.get(callback._function_id, self._built_in)
            if other is not self._built_in and other.device is not callback.device:
                raise UsageError(
                    f"'{callback.name}' and '{other.name}' are on two devices, and have one function id; a "
                    "server's callers could not tell them apart"
                )
            if self._is_packed:
                try:
                    check_packable(callback.signature)
                except MarshalError as error:
                    raise MarshalError(f"callback '{callback.name}': {error}") from None
            self._callbacks[callback._function_id] = callback
            for listener in self._listeners:
                listener()

    def signatures(self) -> dict[str, str]:
        return {each.name: str(each.signature.on_wire) for each in self._callbacks.values()}

    @contextlib.contextmanager
    def following(self, listener: Callable[[], None]) -> Iterator[None]:
        """Calls the listener now, and at each change."""
        with self._lock:
            listener()
            self._listeners.append(listener)
        try:
            yield
        finally:
            with self._lock:
                self._listeners.remove(listener)

    @contextlib.contextmanager
    def answering(self, channel: _native.Channel, *, is_foreign: bool) -> Iterator[Service]:
        def route(callback: Any) -> tuple[_native.Handler, _native.Turn]:
            is_packed = is_foreign and (self._is_packed or callback._is_raw)
            return (
                callback._handler.packed() if is_packed else callback._handler,
                callback.device._native_turn,
            )

        service = Service(channel)
        with self.following(lambda: service.prepare(0, self._callbacks.values(), route)):
            service.start(None, self._log)
            try:
                yield service
            finally:
                service.stop()

    def _log(self, function_id: int, status: int, text: str, cause: BaseException | None) -> None:
        callback = self._callbacks[function_id]
        if status == BAD_REQUEST:
            _LOG.error("A request does not match '%s%s': %s", callback.name, callback.signature, text)
        else:
            _LOG.error("%s", callback._failure(status == BAD_RESULT, text, cause), exc_info=cause)


def _rpc_increment() -> Callback[..., Any]:
    @CPU().callback(library=_native.__file__, status=True)
    def rpc_increment(data: bytes) -> bytes:
        raise NotImplementedError

    return rpc_increment
