"""Base64 as other programs write it. The wire format's own, which is strict, is read by the core."""

import base64


def decode_any_base64(text: str) -> bytes:
    """The bytes of base64 in either alphabet, whatever its padding and line breaks. Other text is a ValueError."""
    digits = "".join(text.split()).rstrip("=").replace("-", "+").replace("_", "/")
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
