"""Where dsh does not do what the proxy variables ask. No I/O."""

import contextlib
import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import urlsplit


def has_proxy(env: Mapping[str, str]) -> bool:
    return any(_variable(env, f"{kind}_proxy") for kind in ("http", "https", "all"))


def proxy_trouble(address: str | None, env: Mapping[str, str]) -> str | None:
    """`address` is None for a vendor's own. The proxy's URL can hold a password, so it is never quoted."""
    url = urlsplit(address or "https://vendor.invalid")
    host, exempt = url.hostname or "", re.split(r"[,\s]+", env.get(_variable(env, "no_proxy") or "", "").lower())
    names = (_variable(env, f"{kind}_proxy") for kind in (url.scheme, "all", "http"))
    if not (name := next(filter(None, names), None)) or _is_direct(host, exempt):
        return None
    in_range = next((each for each in exempt if "/" in each and _is_in(host, each)), None)
    if env[name].strip().lower().startswith(("http://", "https://")):
        through = f"so requests to {host} go through the proxy. Add {host} itself to NO_PROXY, and restart the editor."
        return in_range and f"dsh does not understand the range {in_range} in NO_PROXY, {through}"
    if in_range:
        return None
    what = "a SOCKS proxy" if env[name].strip().lower().startswith("socks") else "an address with no http:// in front"
    return (
        f"{name} names {what}, which dsh cannot use, so requests to the model go out directly. "
        f"Set {url.scheme.upper()}_PROXY to the proxy's http:// address, and restart the editor."
    )


def _variable(env: Mapping[str, str], name: str) -> str | None:
    return next((each for each in (name, name.upper()) if env.get(each, "").strip()), None)


def _is_direct(host: str, exempt: list[str]) -> bool:
    suffixes = (re.sub(r"^\*?\.|^\[|\](:\d+)?$|(?<=[^:]):\d+$", "", each) for each in [*exempt, "localhost"])
    is_listed = host in exempt or any(each and f".{host}".endswith(f".{each}") for each in suffixes)
    return "*" in exempt or is_listed or any(_is_in(host, each) for each in ("127.0.0.0/8", "::1", "0.0.0.0"))


def _is_in(host: str, network: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    return False
