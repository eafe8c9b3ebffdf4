"""The trait of a device whose memory others can reach directly."""

from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qpulink.devices.device import Trait
from qpulink.devices.marshalling_trait import MarshallingTrait
from qpulink.devices.memory import DevicePtr
from qpulink.errors import MarshalError, PointerError


class RdmaTrait(Trait):
    """Direct access to a device's memory. It needs `MarshallingTrait`, and has no hook of its own."""

    requires = (MarshallingTrait,)

    def rdma_connection_data(self) -> dict[str, Any]:
        """Describes the device's memory to a peer: `regions` has the address and size of each allocation."""
        allocations = list(cast(MarshallingTrait, self)._allocations)
        return {"regions": sorted((each.block.address + each.offset, each.size) for each in allocations)}

    def view(self, ptr: DevicePtr, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """A one-dimensional array over the memory itself. It stays readable after the pointer is freed."""
        cast(MarshallingTrait, self)._check_pointer(ptr)
        memory = ptr._allocation.block.buffer()
        if memory is None:
            raise PointerError(f"the memory of {self!r} is not local; copy it with memcpy_from_qpu")
        try:
            return np.frombuffer(memory[ptr._offset : ptr._offset + ptr.size], dtype)
        except (TypeError, ValueError) as error:
            raise MarshalError(f"{ptr.size} bytes cannot be viewed as {dtype!r}: {error}") from None
