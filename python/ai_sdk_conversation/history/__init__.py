"""What an app does with a history between loading and saving it: check, recover, trim, branch, fork and redact.

Each function returns a new value. Messages that it has no reason to change keep their exact JSON.
"""

from .._public import publish
from ._branches import Branches, branch, branches, switch
from ._check import Finding, check
from ._fork import fork
from ._recover import recover
from ._redact import redact
from ._trim import trim

__all__ = ["Branches", "Finding", "branch", "branches", "check", "fork", "recover", "redact", "switch", "trim"]
publish(globals())
