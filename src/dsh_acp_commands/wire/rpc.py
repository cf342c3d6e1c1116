"""The SDK's JSON-RPC layer, without the rest of the SDK.

Importing `acp` builds over 300 schema models. That takes half a second of a core that dsh is booting on, and made our
launch slower than the stock bridge's. So the package is registered without running its `__init__`; its submodules
import as usual. protocol/requests.py has the few models that we need, and the tests hold our output to the SDK's.
"""

import importlib.util
import sys

if "acp" not in sys.modules and (_package := importlib.util.find_spec("acp")):
    sys.modules["acp"] = importlib.util.module_from_spec(_package)

from acp.connection import Connection, MethodHandler
from acp.exceptions import RequestError

__all__ = ["Connection", "MethodHandler", "RequestError"]
