"""Binds a kernel's calls to the callbacks of a runtime's devices."""

import difflib
from collections.abc import Sequence
from typing import Any

from qpulink.devices.callback import Callback
from qpulink.devices.callback_trait import CallbackTrait
from qpulink.devices.device import Device
from qpulink.errors import CompileError
from qpulink.program.compiled import Call

HOW_TO_OFFER = "Define it with @cpu.callback, on a device that is passed to initialize."


def find_callback(devices: Sequence[Device], name: str, preferred: object) -> Callback[..., Any]:
    """On the device given by id or as an object, if it is here, or else on the one that offers the name."""
    given = [d for d in devices if d is preferred or (isinstance(preferred, int) and d.id == preferred)]
    candidates = [device for device in given or devices if isinstance(device, CallbackTrait)]
    found = [device.callbacks[name] for device in candidates if name in device.callbacks]
    if len(found) == 1:
        return found[0]
    if found:
        owners = " and ".join(repr(callback.device) for callback in found)
        raise CompileError(
            f"callback '{name}' is offered by {owners}", hint="Choose one by its id, with device_call."
        )
    if given:
        raise CompileError(f"{given[0]!r} has no callback named '{name}'", hint=_suggestion(devices, name))
    raise CompileError(
        f"no device in this runtime has a callback named '{name}'", hint=_suggestion(devices, name)
    )


def bind_calls(devices: Sequence[Device], calls: Sequence[Call]) -> list[Callback[..., Any]]:
    bound = []
    names: dict[int, str] = {}
    for call in calls:
        try:
            callback = find_callback(devices, call.name, call.device)
        except CompileError as error:
            raise CompileError(error.message, call.location, error.hint) from None
        if (twin := names.setdefault(callback._function_id, call.name)) != call.name:
            raise CompileError(
                f"'{twin}' and '{call.name}' hash to the same function id; rename one", call.location
            )
        bound.append(_checked(call, callback, "Make the two agree; each type must have the same width."))
    return bound


def rebind_calls(calls: Sequence[Call], devices: Sequence[CallbackTrait]) -> list[Callback[..., Any]]:
    """The callbacks that those devices offer now, which may have been replaced since they were bound."""
    hint = "The callback was replaced after the kernel was loaded. Load the kernel again."
    return [
        _checked(call, device.callbacks[call.name], hint) for call, device in zip(calls, devices, strict=True)
    ]


def _checked(call: Call, callback: Callback[..., Any], hint: str) -> Callback[..., Any]:
    if call.signature != callback.signature and not call.signature.matches(callback.signature):
        raise CompileError(
            f"the kernel calls '{call.name}' with the signature {call.signature}, but on "
            f"{callback.device!r} it has {callback.signature}",
            call.location,
            hint,
        )
    return callback


def _suggestion(devices: Sequence[Device], name: str) -> str:
    offers = {each: d for d in devices if isinstance(d, CallbackTrait) for each in d.callbacks}
    if close := difflib.get_close_matches(name, offers, n=1):
        return f"{offers[close[0]]!r} has '{close[0]}'."
    return HOW_TO_OFFER
