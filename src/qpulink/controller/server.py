"""Answers one host: keeps its memory and programs, and runs its launches."""

import itertools

from qpulink import _native
from qpulink.errors import Error, LinkError
from qpulink.link.base import Link, Region, Ticket
from qpulink.link.capacity import available_memory
from qpulink.link.control import ControlChannel, Packet
from qpulink.model.durations import Durations
from qpulink.wire import messages

_SLICE_NS = 20_000_000  # how long a launch runs between looks at the control channel


class Server:
    def __init__(self, control: ControlChannel, link: Link) -> None:
        self._control = control
        self._link = link
        self._ids = itertools.count(1)
        self._channels: dict[int, _native.Channel] = {}
        self._regions: dict[int, Region] = {}
        self._programs: dict[int, _native.Program] = {}
        self._launch: _native.Launch | None = None
        self._launch_request = 0

    def serve(self) -> None:
        """Runs until the host goes, which raises `ConnectionError`."""
        while True:
            if self._launch and self._launch.advance(_SLICE_NS):
                self._report(self._launch)
                self._launch = None
            if packet := self._control.receive(timeout=0 if self._launch else None):
                self._answer(packet)

    def _answer(self, packet: Packet) -> None:
        try:
            self._obey(packet)
        except Error as error:
            self._reply(packet, messages.Refused(type(error).__name__, str(error)))
        except KeyError as error:
            self._reply(
                packet, messages.Refused("LinkError", f"the controller holds nothing with id {error}")
            )

    def _obey(self, packet: Packet) -> None:
        reply: messages.Message = messages.Done()
        match packet.message:
            case messages.Trigger() as trigger:
                return self._trigger(trigger, packet)
            case messages.Allocate(size):
                return self._allocate(size, packet)
            case messages.Cancel():
                self._cancel()
            case messages.OpenChannel(device, data):
                with Ticket(data, list(packet.descriptors)) as ticket:
                    self._channels[device] = self._link.accept_channel(ticket)
            case messages.Free(region):
                self._regions.pop(region).close()
            case messages.Upload():
                reply = messages.Uploaded(program := next(self._ids))
                self._programs[program] = _native.Program(bytes(packet.parts[0]))
            case messages.Unload(program):
                del self._programs[program]
            case other:
                raise LinkError(f"{type(other).__name__} is not a request")
        return self._reply(packet, reply)

    def _allocate(self, size: int, request: Packet) -> None:
        number = next(self._ids)
        self._regions[number], ticket = self._link.register(size)
        with ticket:
            self._control.send(
                Packet(request.number, messages.Allocated(number, ticket.data), (), ticket.descriptors)
            )

    def _trigger(self, trigger: messages.Trigger, request: Packet) -> None:
        self._cancel()
        self._launch_request = request.number
        self._launch = _native.Launch(
            self._programs[trigger.program],
            arguments=bytes(request.parts[0]),
            routes=[self._channels[device] for device in trigger.routes],
            number=trigger.launch,
            shots=trigger.shots,
            seed=trigger.seed,
            memory=available_memory(),
            durations=Durations(),
        )

    def _cancel(self) -> None:
        if self._launch:
            self._launch.cancel()
            self._launch = None

    def _report(self, launch: _native.Launch) -> None:
        if fault := launch.fault():
            self._control.send(Packet(self._launch_request, messages.Faulted(*fault)))
            return
        latencies = [[function, *summary] for function, summary in launch.latencies().items()]
        finished = messages.Finished(launch.duration_ns(), latencies)
        self._control.send(Packet(self._launch_request, finished, launch.columns()))

    def _reply(self, request: Packet, message: messages.Message) -> None:
        self._control.send(Packet(request.number, message))
