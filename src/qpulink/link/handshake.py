"""How two of our endpoints meet on TCP: they compare versions, prove the token, and agree on a link."""

import hmac
import secrets
import struct
from importlib.metadata import version
from typing import TypeVar

from qpulink import errors
from qpulink.errors import LinkError
from qpulink.link.control import Packet
from qpulink.link.stream import StreamControl
from qpulink.wire import messages

PROTOCOL = 1
PATIENCE = 10.0  # seconds for each step

# Every version must send this as it is, so that any two can tell that they differ.
_BANNER = struct.Struct("<8sI32s")
MAGIC = b"qpulink\0"

_M = TypeVar("_M", bound=messages.Message)


def compare_versions(control: StreamControl, received: bytes = b"") -> None:
    """`received` is what has already been read of the peer's banner."""
    control.send_bytes(_BANNER.pack(MAGIC, PROTOCOL, (own := version("qpulink")).encode()))
    magic, protocol, theirs = _BANNER.unpack(
        received + control.receive_bytes(_BANNER.size - len(received), PATIENCE)
    )
    if magic != MAGIC:
        raise LinkError("the peer is not qpulink")
    if protocol != PROTOCOL:
        named = theirs.rstrip(b"\0").decode(errors="replace")
        raise LinkError(
            f"version mismatch: the peer is qpulink {named} (protocol {protocol}), and this is qpulink {own} "
            f"(protocol {PROTOCOL}); install the same version on both"
        )


def tell(control: StreamControl, message: messages.Message) -> None:
    control.send(Packet(0, message))


def expect(control: StreamControl, kind: type[_M]) -> _M:
    packet = control.receive(PATIENCE)
    if packet is None:
        raise TimeoutError(f"no answer came in {PATIENCE:g} s")
    return messages.expected(packet.message, kind)


def refuse(control: StreamControl, error: errors.Error) -> None:
    tell(control, messages.Refused(type(error).__name__, str(error)))


def prove_as_client(control: StreamControl, token: str | None) -> None:
    """The client proves first, so that a stranger gets nothing to guess the token from."""
    theirs, ours = expect(control, messages.Challenge).nonce, secrets.token_hex(32)
    tell(control, messages.Proof(ours, _proof(token, "client", theirs, ours)))
    if not _matches(expect(control, messages.Proof).proof, _proof(token, "controller", theirs, ours)):
        raise LinkError("the controller could not prove that it has the token")


def prove_as_controller(control: StreamControl, token: str | None) -> None:
    tell(control, messages.Challenge(ours := secrets.token_hex(32)))
    answer = expect(control, messages.Proof)
    if not _matches(answer.proof, _proof(token, "client", ours, answer.nonce)):
        if token is None:
            raise LinkError("this controller has no token; leave token= out")
        raise LinkError(
            "the token is wrong" if answer.proof else "this controller needs a token; pass token="
        )
    tell(control, messages.Proof(ours, _proof(token, "controller", ours, answer.nonce)))


def agree_on_link(asked: str, own: str | None) -> str:
    """The link that this end uses. The two kinds of RoCE understand each other."""
    if asked == "shm":
        raise LinkError("the 'shm' link cannot cross a network")
    if own is not None and own != asked and {own, asked} != {"roce", "verbs"}:
        raise LinkError(f"the far end uses the '{own}' link, which cannot talk to '{asked}'")
    return own or asked


def _proof(token: str | None, role: str, *nonces: str) -> str:
    if token is None:
        return ""
    return hmac.new(_encoded(token), _encoded(" ".join([role, *nonces])), "sha256").hexdigest()


def _matches(given: str, right: str) -> bool:
    return hmac.compare_digest(_encoded(given), _encoded(right))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
