"""Which addresses a page may be fetched from."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.utils.translation import gettext as _

from harnesses.outside.failures import Failure

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# What `is_global` lets through, in some versions of Python or in all.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's host services.
    ip_network("192.0.0.0/24"),  # Protocol assignments.
    ip_network("224.0.0.0/4"),  # Multicast.
    ip_network("2002::/16"),  # 6to4, which can wrap any IPv4 address.
    ip_network("3fff::/20"),  # Documentation.
]


async def public(host: str) -> list[str]:
    """All the addresses of `host`, unless one of them is not public.

    Numbers go through the resolver too, which knows every spelling of them, such as 0x7f.1.
    """
    try:
        found = await resolve(host)
    except (OSError, UnicodeError):
        raise Failure(_("There is no host “%(host)s”.") % {"host": host}) from None
    if not all(is_public(ip_address(address)) for address in found):
        sentence = _("“%(host)s” is not a public address. Only public pages can be fetched.")
        raise Failure(sentence % {"host": host})
    return found


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_kind, address in found))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:  # How a host without IPv4 reaches the address in the last 32 bits.
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:  # As every IPv4-mapped address is not.
            return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)
