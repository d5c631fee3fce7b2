"""The guard decides which URLs the fetch server may request for its callers."""

import re
import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote, urlsplit

from webmend.project.site import Site

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Iterable[str]]

PORTS = {"http": 80, "https": 443}
HOST_NAME = re.compile(r"(?:[a-z0-9_-]+\.)*[a-z_][a-z0-9_-]*")
MISLEADING = re.compile(r"[\x00-\x1f\x7f]|^[^/]*//[^/?#]*[\\ ]")  # Parsers disagree on these.
NEXT_ADDRESS_AFTER = 3  # seconds without a connection, where a host has several
NAT64 = ip_network("64:ff9b::/96")


def look_up(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@dataclass(frozen=True)
class Guard:
    """A guard is asked before each request, and again for the addresses of each connection."""

    allowed: Sequence[str] = ()
    own: Site | None = None  # This site's hosts are exempt.
    resolve: Resolver = look_up

    def __call__(self, url: str) -> str | None:
        """Return why a URL must not be requested, or None if it may be."""
        if self.own and self.own.covers(url):
            return None
        return refusal(url, self.allowed, self.resolve)

    def addresses(self, host: str, port: int) -> list[str]:
        """Resolve a host once, and return those very addresses if they pass. Else raise OSError."""
        try:
            found = [str(address) for address in _addresses(_canonical(host), self.resolve)]
        except ValueError:
            raise socket.gaierror(f"{host} is no well-formed host") from None
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        if reason := replace(self, resolve=lambda _: found)(url):
            raise socket.gaierror(reason)
        return found


def refusal(url: str, allowed: Sequence[str], resolve: Resolver = look_up) -> str | None:
    """Return why a URL must not be requested, or None if it may be.

    `allowed` lists exceptions: host names, `host:port`, addresses and networks.
    """
    try:
        parts = urlsplit(url)
        if parts.scheme not in PORTS:
            return "only http and https URLs are fetched"
        host, port = _canonical(parts.hostname or ""), parts.port or PORTS[parts.scheme]
        if MISLEADING.search(url):
            raise ValueError(url)
        named = {host, f"{host}:{port}", f"[{host}]:{port}"}
        if named & {entry.lower() for entry in allowed}:
            return None
        addresses = _addresses(host, resolve)
    except ValueError:
        return "the URL has no well-formed host and port"
    except OSError:
        return f"{host} cannot be resolved"
    for address in map(_unwrapped, addresses):
        if (kind := _kind(address)) and not any(_within(address, entry) for entry in allowed):
            return f"{host} is a {kind} address"
    return None


def _canonical(host: str) -> str:
    """Normalize a host as a browser does, so that `%31２7。0.0.1.` becomes 127.0.0.1."""
    return host if ":" in host else unquote(host).encode("idna").decode().lower().removesuffix(".")


def _addresses(host: str, resolve: Resolver) -> list[Address]:
    if ":" in host:
        return [IPv6Address(host)]
    with suppress(OSError):  # inet_aton also reads 2130706433, 0x7f.1 and 0177.0.0.1.
        return [IPv4Address(socket.inet_aton(host))]
    if not HOST_NAME.fullmatch(host):
        raise ValueError(host)
    if host.rpartition(".")[2] == "localhost":
        return [IPv4Address("127.0.0.1")]
    return [ip_address(found) for found in resolve(host)]


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address embedded in an IPv6 address, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _kind(address: Address) -> str | None:
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    if address.is_link_local:
        return "link-local"
    if address.is_multicast or address.is_reserved:
        return "reserved"
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return "private" if site_local or not address.is_global else None


def _within(address: Address, entry: str) -> bool:
    try:
        return address in ip_network(entry, strict=False)
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
