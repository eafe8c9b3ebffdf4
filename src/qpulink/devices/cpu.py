"""The host's processor."""

from qpulink.devices.callback_trait import CallbackTrait
from qpulink.devices.device import Device
from qpulink.devices.marshalling_trait import MarshallingTrait
from qpulink.devices.rdma_trait import RdmaTrait
from qpulink.devices.registry import registry


@registry.register("cpu")
class CPU(MarshallingTrait, CallbackTrait, RdmaTrait, Device):
    """Host memory, and callbacks in Python, Numba or C."""
