"""What every client shares: proxies, certificate authorities, and which addresses are public."""

import asyncio
import ipaddress
import socket
import ssl
import time
import urllib.request
from collections.abc import Awaitable, Callable, Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import TypeAlias
from urllib.parse import urlsplit

import httpx

from toolglot.errors import UsageError

# A host name -> its IP addresses. Raises OSError where there are none.
Resolver: TypeAlias = Callable[[str], Awaitable[list[str]]]
Address: TypeAlias = ipaddress.IPv4Address | ipaddress.IPv6Address

INTERNAL_DOMAINS = {
    "localhost",
    "local",
    "localdomain",
    "internal",
    "intranet",
    "corp",
    "lan",
    "home.arpa",
    "svc",
}
# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible and NAT64.
_CARRY_IPV4 = [ipaddress.IPv6Network(prefix) for prefix in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def host_name(url: httpx.URL) -> str:
    """One spelling of a host: ASCII, in lower case and without a final dot."""
    return url.raw_host.decode("ascii").lower().rstrip(".")


def as_address(host: str) -> Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _CARRY_IPV4):
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def is_public(host: str) -> bool:
    """Whether this is an IP address on the open internet."""
    address = as_address(host)
    if address is None or address.is_multicast:
        return False
    return address.is_global and not (isinstance(address, ipaddress.IPv6Address) and address.is_site_local)


def is_loopback(host: str) -> bool:
    if address := as_address(host):
        return address.is_loopback or address.is_unspecified
    return is_within(host.rstrip("."), ["localhost"])


def is_within(host: str, domains: Iterable[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def proxy_for(url: str) -> str | None:
    """The proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY choose. Loopback never has one."""
    parts = urlsplit(url)
    proxies = urllib.request.getproxies_environment()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    host = parts.hostname or ""
    if not proxy or is_loopback(host):
        return None
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if any(_exempts(entry, host, port) for entry in proxies.get("no", "").lower().replace(",", " ").split()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str, port: int) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return entry == "*" or is_within(host, [entry.lstrip("*.").removesuffix(f":{port}")])


def tls_context() -> ssl.SSLContext:
    """Trusts SSL_CERT_FILE or SSL_CERT_DIR where set. Slow to make: keep one for each client."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise UsageError(f"SSL_CERT_FILE must name a file of PEM certificates: {error}") from None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a Retry-After header asks for, or 0."""
    value = headers.get("retry-after", "")
    try:
        date = parsedate_tz(value)
        return max(0, mktime_tz(date) - time.time() if date else float(value))
    except (ValueError, OverflowError):
        return 0
