"""Base64 as other programs write it. The wire format's own, which is strict, is read by the core."""

import base64
import binascii


def decode_any_base64(text: str) -> bytes:
    """The bytes of base64 in either alphabet, whatever its padding and line breaks. Other text is a ValueError."""
    digits = "".join(text.split()).rstrip("=").replace("-", "+").replace("_", "/")
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)


def decode_canonical_base64(text: str) -> bytes | None:
    """The bytes, if encoding them gives this very text."""
    try:
        data = binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        return None
    # Strict decoding still lets through spare padding, and stray bits in the last digit.
    last = base64.b64encode(data[len(data) - len(data) % 3 :]).decode()
    return data if text[len(data) // 3 * 4 :] == last else None
