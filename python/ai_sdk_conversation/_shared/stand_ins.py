"""The URIs that stand in for bytes which were externalized or stripped.

    aiconv-blob:sha256:<digest>?size=3&type=image/png%3Bbase64&as=base64

That one was `data:image/png;base64,AAAA`. The query says how to put the bytes back: docs/blobs.md lists its forms.
"""

import re
from collections.abc import Iterator

from .content import STORED, STRIPPED
from .native import Sieve
from .places import Place

URI = re.compile(
    rf"(?P<scheme>{STORED}|{STRIPPED})sha256:(?P<digest>[0-9a-f]{{64}})\?size=(?P<size>[0-9]++)(?P<nonce>&n=[0-9]++)?"
    r"(?:&kind=(?P<kind>bytes|base64)(?P<text>&text)?"
    r"|(?P<extra>&extra)"
    r"|(?:&copy)?(?:&type=(?P<header>[A-Za-z0-9_.~/%-]*+))?&as=(?P<spelling>base64|text))?"
)
STAND_INS = Sieve(keys=(), needles=(STORED, STRIPPED))

BLOB_MARK = "x-blobs"
"""The extension field that lists the URIs which `externalize` left in a record."""
REDACTED_URI = "x-blob"
"""The field of redacted reasoning's data that holds its URI."""


def stand_ins_at(place: Place) -> Iterator[re.Match[str]]:
    return URI.finditer(place.string.text())
