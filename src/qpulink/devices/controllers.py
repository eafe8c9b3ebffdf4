"""Where a PPU's controller is: in a process that this one starts, or behind `qpulink controller`."""

import contextlib
import weakref
from abc import ABC, abstractmethod
from typing import ClassVar

from qpulink.errors import DeviceUnavailable, Error
from qpulink.link.base import Site
from qpulink.link.control import Control, LocalControl
from qpulink.link.process import ControllerProcess
from qpulink.link.settings import LinkSettings
from qpulink.wire import messages


class Controller(ABC):
    control: Control
    site: Site
    name: str
    pid: int | None = None

    @abstractmethod
    def ending(self, timeout: float = 0) -> str | None:
        """How it ended, if that is known within `timeout` seconds."""

    @abstractmethod
    def stop(self) -> None: ...


class EmbeddedController(Controller):
    """It boots while the host goes on."""

    def __init__(self, settings: LinkSettings) -> None:
        self.site = Site()
        try:
            near, far = LocalControl.socket_pair()
        except OSError as error:
            raise DeviceUnavailable(f"cannot start the controller's process: {error}") from None
        with far, contextlib.ExitStack() as on_failure:
            on_failure.enter_context(near)
            self._process = ControllerProcess(far.fileno(), settings=settings._to_json(), site=self.site)
            on_failure.pop_all()
        self.control = LocalControl(near)
        self.pid = self._process.pid
        self.name = f"the controller (pid {self.pid})"

    def ending(self, timeout: float = 0) -> str | None:
        return self._process.ending(timeout)

    def stop(self) -> None:
        self._process.stop()


class RemoteController(Controller):
    _held: ClassVar[weakref.WeakValueDictionary[tuple[str, int], "RemoteController"]] = (
        weakref.WeakValueDictionary()
    )

    @classmethod
    def is_held(cls, address: tuple[str, int]) -> bool:
        """Whether this process is the client of that controller."""
        return (controller := cls._held.get(address)) is not None and controller.ending() is None

    def __init__(self, settings: LinkSettings, address: tuple[str, int], token: str | None) -> None:
        from qpulink.link import handshake, stream  # pydantic is slow to import

        self.name = f"the controller at {address[0]}:{address[1]}"
        try:
            with contextlib.ExitStack() as on_failure:
                self.control = self._stream = control = stream.connect(address, handshake.PATIENCE)
                on_failure.callback(control.close)
                handshake.compare_versions(control)
                handshake.prove_as_client(control, token)
                handshake.tell(control, messages.Hello(settings._to_json()))
                link = handshake.expect(control, messages.Welcome).link
                self.site = Site(control.socket.getsockname()[0], control.socket.getpeername()[0], link)
                on_failure.pop_all()
        except Error as error:
            raise type(error)(f"cannot use {self.name}: {error}") from None
        except OSError as error:
            raise DeviceUnavailable(
                f"cannot reach {self.name}: {error.strerror or error}; is `qpulink controller` running there?"
            ) from None
        self._held[address] = self
        control.limit = stream.LARGE_PACKET
        control.expect_answers_within(settings.peer_timeout)

    def ending(self, timeout: float = 0) -> str | None:
        return "closed its connection, or cannot be reached" if self._stream.has_ended() else None

    def stop(self) -> None:
        self._stream.hang_up()
