"""A launch on the emulated controller, as the host follows it."""

import contextlib
import itertools
from collections import defaultdict
from typing import Any, cast

from qpulink.devices.callback import Callback
from qpulink.devices.columns import assemble_values
from qpulink.devices.connection import Connection
from qpulink.devices.control_trait import Job, Launch
from qpulink.errors import Error, KernelError, KernelValueError, LinkError
from qpulink.result import Latency, Result
from qpulink.wire import messages

_NUMBERS = itertools.count(1)


class PPULaunch(Launch):
    def __init__(self, connection: Connection, job: Job) -> None:
        connection.check()
        self._connection, self._job = connection, job
        self._number = next(_NUMBERS)
        self._request = 0
        by_device: defaultdict[Any, list[Callback[..., Any]]] = defaultdict(list)
        for callback in job.callbacks:
            by_device[callback.device].append(callback)
        self._services = {device: connection.services[device] for device in by_device}
        try:
            for device, callbacks in by_device.items():
                device._prepare(self._services[device], self._number, callbacks)
            routes = [cast(Any, callback.device).id for callback in job.callbacks]
            trigger = messages.Trigger(job.program, routes, self._number, job.shots, job.seed)
            self._request = connection.post(trigger, [job.arguments])
        except BaseException:
            self.cancel()
            raise

    def wait(self, timeout: float | None) -> Result | None:
        packet = self._connection.reply(self._request, timeout)
        if packet is None:
            return None
        self._connection.forget(self._request)
        if isinstance(packet.message, messages.Faulted):
            raise self._error(packet.message)
        finished = cast(messages.Finished, packet.message)
        names = {callback._function_id: callback.name for callback in self._job.callbacks}
        return Result(
            assemble_values(self._job.signature, packet.parts),
            latency={names[function]: Latency(*summary) for function, *summary in finished.latencies},
            duration_ns=finished.duration_ns,
            seed=self._job.seed,
            is_record=not self._job.signature.results,
        )

    def cancel(self) -> None:
        for service in self._services.values():
            service.abandon(self._number)
        self._connection.forget(self._request)
        with contextlib.suppress(LinkError):
            self._connection.forget(self._connection.post(messages.Cancel()))
        for service in self._services.values():
            service.settle()

    def status(self) -> str | None:
        running = [callback for service in self._services.values() if (callback := service.running())]
        return f"callback '{running[0].name}' was running" if running else None

    def _error(self, fault: messages.Faulted) -> Error:
        location = None if fault.instruction is None else self._job.locations[fault.instruction]
        callback = None if fault.call is None else self._job.callbacks[fault.call]
        if callback and fault.kind in ("callback", "callback_result"):
            cause = self._services[callback.device].take_exception()
            return callback._failure(fault.kind == "callback_result", fault.text, cause, location)
        text = f"in the call to '{callback.name}', {fault.text}" if callback else fault.text
        if fault.kind == "link":
            return LinkError(text)
        return (KernelValueError if fault.kind == "value" else KernelError)(text, location)
