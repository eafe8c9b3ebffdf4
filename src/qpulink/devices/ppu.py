"""The pulse processor, emulated in a process of its own."""

import contextlib
import weakref
from typing import Any, cast

from qpulink.devices.callback_trait import CallbackTrait
from qpulink.devices.connection import Connection
from qpulink.devices.control_trait import Job, Launch, QuantumControlTrait
from qpulink.devices.device import Device, refuse_inside_callback
from qpulink.devices.marshalling_trait import MarshallingTrait
from qpulink.devices.memory import Block
from qpulink.devices.ppu_launch import PPULaunch
from qpulink.devices.rdma_trait import RdmaTrait
from qpulink.devices.registry import registry
from qpulink.errors import CompileError, PeerLost
from qpulink.link.base import Ticket
from qpulink.program.compiled import EMULATOR, Program
from qpulink.wire import messages


@registry.register("ppu")
class PPU(MarshallingTrait, QuantumControlTrait, RdmaTrait, Device):
    """An emulated controller with an ideal QPU.

    Its process starts at once, ends when its runtime shuts down, and starts again for the next runtime.
    """

    def __init__(self, link: str = "shm") -> None:
        self.link = link
        self._start()

    @property
    def pid(self) -> int:
        """The process id of the controller, or of the last one if it has ended."""
        return self._connection.pid

    @property
    def target(self) -> str:
        return EMULATOR

    def open(self) -> None:
        if not self._connection.is_alive():
            self._stop()
            self._release_all()
            self._start()

    def close(self) -> None:
        self._stop()

    def route_to(self, device: CallbackTrait) -> None:
        channel, ticket = self._connection.link.open_channel()
        with ticket:
            # The reply is not awaited, so that the controller can boot while the host compiles.
            message = messages.OpenChannel(cast(int, cast(Device, device).id), ticket.data)
            self._connection.forget(self._connection.post(message, (), ticket.descriptors))
        self._connection.services[device] = device._serve(channel)

    def allocate(self, size: int) -> Block:
        self._check_access()
        return _ControllerBlock(self._connection, size)

    def upload_program(self, program: Program) -> int:
        refuse_inside_callback("uploading a program")
        if program.target != self.target:
            raise CompileError(f"the program is for '{program.target}', and {self!r} runs '{self.target}'")
        reply = self._connection.request(messages.Upload(), [program.code])
        return cast(messages.Uploaded, reply.message).program

    def unload_program(self, program: int) -> None:
        self._connection.request(messages.Unload(program))

    def trigger(self, job: Job) -> Launch:
        refuse_inside_callback("a launch")
        return PPULaunch(self._connection, job)

    def rdma_connection_data(self) -> dict[str, Any]:
        return {**super().rdma_connection_data(), "link": self.link}

    def _check_access(self) -> None:
        refuse_inside_callback("using a PPU's memory")
        self._connection.check()

    def _start(self) -> None:
        self._connection = Connection(self.link)
        self._stop = weakref.finalize(self, self._connection.close)


class _ControllerBlock(Block):
    def __init__(self, connection: Connection, size: int) -> None:
        reply = connection.request(messages.Allocate(size))
        allocated = cast(messages.Allocated, reply.message)
        self._connection, self._number = connection, allocated.region
        with (
            Ticket(allocated.ticket, list(reply.descriptors)) as ticket,
            contextlib.ExitStack() as on_failure,
        ):
            on_failure.callback(self._free)
            self._region = connection.link.attach(ticket)
            on_failure.pop_all()
        connection.regions.add(self._region)
        self.address = self._region.address

    def write(self, offset: int, source: memoryview) -> None:
        self._region.write(offset, source)

    def read(self, offset: int, destination: memoryview) -> None:
        self._region.read(offset, destination)

    def buffer(self) -> memoryview | None:
        self._connection.check()
        return self._region.buffer()

    def release(self) -> None:
        self._region.close()
        self._free()

    def _free(self) -> None:
        with contextlib.suppress(PeerLost):  # then it is free already
            self._connection.request(messages.Free(self._number))
