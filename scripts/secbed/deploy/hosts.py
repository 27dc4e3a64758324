"""The real hosts: how each is reached, where it listens, and where its user's files are."""

import posixpath
import re
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address

from secbed.common.errors import BadInput, unknown

LOOPBACK = "127.0.0.1"
LISTED = 20

_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
# A last label of digits alone is a mistyped address.
_HOST_NAME = re.compile(rf"({_LABEL}\.)*(?!\d+$){_LABEL}")


class Hosts:
    """Remembers which addresses were wanted and not given, so that one message names them all."""

    def __init__(
        self,
        nodes: list[str],
        addresses: Mapping[str, str],
        listen: Mapping[str, str],
        files: Mapping[str, str],
    ) -> None:
        for flag, given in (("--host", addresses), ("--listen", listen), ("--files", files)):
            for node in sorted(given.keys() - {*nodes}):
                raise BadInput(f"{flag}: {unknown('node', node, nodes)}")
        self._addresses = {node: _address(node, text) for node, text in addresses.items()}
        self._listen = {node: _listen(node, text) for node, text in listen.items()}
        self.files = {node: _folder(node, text) for node, text in files.items()}
        self._missing: dict[str, None] = {}
        self._unbound: dict[str, None] = {}

    def reach(self, node: str) -> str:
        """What others write before `:PORT`."""
        if node not in self._addresses:
            self._missing[node] = None
        return _in_uri(self._addresses.get(node, node))

    def bind(self, node: str) -> str:
        """The same for the node's own listeners, which need an IP address."""
        address = self._listen.get(node) or self._addresses.get(node)
        if address is None:
            self._missing[node] = None
        elif isinstance(address, str):
            self._unbound[node] = None
        return _in_uri(address or node)

    def sources(self, node: str, receiver: str) -> list[str]:
        """The IP addresses from which a node's packets may come."""
        self.reach(node)
        known = _ips(self._addresses.get(node), self._listen.get(node))
        if not known and node in self._addresses:
            self._unbound[node] = None
        if any(address.is_loopback for address in known):
            # It shares the receiver's machine, whose kernel chooses the source by the destination.
            known += _ips(ip_address(LOOPBACK), self._listen.get(receiver) or self._addresses.get(receiver))
        return [str(address) for address in known]

    def check(self) -> None:
        if self._missing:
            raise BadInput(
                f"no address for {_some(list(self._missing))}. Give each as --host NODE=ADDRESS, such as "
                f"--host {next(iter(self._missing))}=192.0.2.1, or leave the node out with --without NODE"
            )
        if self._unbound:
            raise BadInput(
                f"a host name is not enough for {_some(list(self._unbound))}. Also give the host's own IP "
                f"address, as in --listen {next(iter(self._unbound))}=192.0.2.1"
            )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more


def _ips(*addresses: str | IPv4Address | IPv6Address | None) -> list[IPv4Address | IPv6Address]:
    return [it for it in addresses if it is not None and not isinstance(it, str) and not it.is_unspecified]


def _in_uri(address: str | IPv4Address | IPv6Address) -> str:
    return f"[{address}]" if isinstance(address, IPv6Address) else str(address)


def _ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        # A zone, after %, may be any text, and means nothing on another host.
        return None if "%" in text else ip_address(text.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None


def _address(node: str, text: str) -> str | IPv4Address | IPv6Address:
    if (address := _ip(text)) is None:
        if len(text) > 253 or not _HOST_NAME.fullmatch(text):
            raise BadInput(f"--host {node}={text}: expected an IP address or a host name, with no port")
        return text
    if address.is_unspecified or address.is_multicast:
        raise BadInput(f"--host {node}={text}: expected the address at which the other hosts reach {node}")
    return address


def _listen(node: str, text: str) -> IPv4Address | IPv6Address:
    if (address := _ip(text)) is None:
        raise BadInput(f"--listen {node}={text}: expected one of that host's own IP addresses, with no port")
    return address


def _folder(node: str, text: str) -> str:
    path = posixpath.normpath(text)
    if not text.startswith("/") or not path.strip("/"):
        raise BadInput(
            f"--files {node}={text}: expected a folder's whole path on that host, such as /srv/files"
        )
    if ":" in path or not path.isprintable():
        raise BadInput(
            f"--files {node}={text}: a folder with a colon or a control character cannot be mounted"
        )
    return path
