"""Reads the proxy variables for what dsh does not understand of them. No I/O.

dsh would go round a SOCKS proxy. So it is given an HTTP proxy that does not exist, and the plugin's tap sends what
is meant for that through SOCKS. Without the tap such requests fail, and none goes out directly.
"""

import contextlib
import ipaddress
import re
from collections.abc import Mapping

STAND_IN = "http://socks-proxy.invalid"
_SCHEMES = ("http", "https")


def variables_for_dsh(env: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for scheme in _SCHEMES:
        proxy = _proxy_for(scheme, env)
        wanted = STAND_IN if proxy.lower().startswith("socks") else proxy
        if wanted == STAND_IN or (proxy and proxy not in env.values()):
            found |= dict.fromkeys([f"{scheme}_proxy", f"{scheme.upper()}_PROXY"], wanted)
    return found


def names_a_proxy(env: Mapping[str, str]) -> bool:
    return any(_proxy_for(scheme, env) for scheme in _SCHEMES)


def socks_proxies(env: Mapping[str, str]) -> dict[str, str]:
    return {scheme: proxy for scheme in _SCHEMES if (proxy := _proxy_for(scheme, env)).lower().startswith("socks")}


def direct_ranges(env: Mapping[str, str]) -> list[str]:
    found = []
    for entry in re.split(r"[,\s]+", _value("no_proxy", env)) if _proxy_for("https", env) else []:
        with contextlib.suppress(ValueError):
            found += [str(ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False))] if "/" in entry else []
    return found


def proxy_trouble(env: Mapping[str, str]) -> str | None:
    """A proxy's URL can hold a password, so it is never quoted."""
    if not any(proxy.lower().startswith("socks4") for proxy in socks_proxies(env).values()):
        return None
    return (
        "The proxy variables name a SOCKS4 proxy, which cannot be used, so requests through it fail. "
        "Give its socks5:// or http:// address, and restart the editor."
    )


def _proxy_for(scheme: str, env: Mapping[str, str]) -> str:
    """In dsh's order. As for curl, an address with no scheme is an HTTP proxy's."""
    proxy = _value(f"{scheme}_proxy", env) or _value("all_proxy", env) or _value("http_proxy", env)
    return proxy if "://" in proxy or not proxy else f"http://{proxy}"


def _value(name: str, env: Mapping[str, str]) -> str:
    return env.get(name, "").strip() or env.get(name.upper(), "").strip()
