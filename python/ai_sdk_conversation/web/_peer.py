"""Which user of this machine is at the other end of a connection. Linux tells, through sock_diag(7)."""

import socket
import struct
import sys
from typing import TypeAlias

Address: TypeAlias = tuple[str, int]

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_ANY = 0xFFFFFFFF
# Each is a struct nlmsghdr, then an inet_diag_req_v2 or an inet_diag_msg. Ports and addresses are big-endian.
_QUESTION = struct.Struct("=IHH8x BB2xI 2s2s16s16s4xII")
_ANSWER = struct.Struct("=4xH10x 4x 2x2s44x 12xII")


def user_at(client: Address | None, server: Address | None) -> int | None:
    """The id of the user who owns the client's socket, or None if the system does not say."""
    if sys.platform != "linux" or not (client and server):
        return None
    ports = [port.to_bytes(2, "big") for _, port in (client, server)]
    try:
        hosts = [socket.inet_aton(host) for host, _ in (client, server)]
        header = _QUESTION.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST
        question = _QUESTION.pack(*header, socket.AF_INET, socket.IPPROTO_TCP, _ANY, *ports, *hosts, _ANY, _ANY)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(question)
            kind, far_port, user, inode = _ANSWER.unpack_from(kernel.recv(4096, socket.MSG_DONTWAIT))
    except (OSError, struct.error):
        return None
    # A socket that has been closed has no inode, and is reported as root's.
    return int(user) if kind == _SOCK_DIAG_BY_FAMILY and far_port == ports[1] and inode else None
