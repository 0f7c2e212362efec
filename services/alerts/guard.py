"""Which addresses a message may go to. Each connection is judged, so a name cannot hide its address."""

import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

from shared.settings import settings

_NAT64 = IPv6Network("64:ff9b::/96")
_refusals: ContextVar[list[str] | None] = ContextVar("refusals", default=None)


def is_allowed(text: str, listed: Sequence[IPv4Network | IPv6Network]) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) % 2**32) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return (address.is_global and not special) or any(address in block for block in listed)


def refusal(host: str) -> str | None:
    """An early answer for whoever makes a rule. A name that does not resolve today may tomorrow."""
    with suppress(socket.gaierror):
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
        if not any(is_allowed(address, settings().webhook_allow) for address in addresses):
            return (
                f"{addresses[0]} is a private, loopback or link-local address; "
                "the operator can list it in HAZECAST_WEBHOOK_ALLOW"
            )
    return None


@contextmanager
def guarded() -> Iterator[list[str]]:
    """Yields the reasons for the connections that were refused, which libraries tend to swallow."""
    token = _refusals.set(refusals := list[str]())
    try:
        yield refusals
    finally:
        _refusals.reset(token)


def _judge_connection(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook is the one place that every library's connections pass."""
    if event != "socket.connect" or (refusals := _refusals.get()) is None:
        return
    host = arguments[1][0]
    with suppress(ValueError):
        if is_allowed(host, settings().webhook_allow):
            return
    refusals.append(f"refused to connect to {host}, which HAZECAST_WEBHOOK_ALLOW does not list")
    raise PermissionError(refusals[-1])


sys.addaudithook(_judge_connection)
