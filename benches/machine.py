"""What the figures were measured on."""

import platform
import re
import sysconfig
from pathlib import Path


def cpu_info(key: str) -> str:
    """A field of /proc/cpuinfo, or nothing where there is none."""
    path = Path("/proc/cpuinfo")
    found = path.exists() and re.search(rf"^{key}\s*: (.*)", path.read_text(), re.MULTILINE)
    return found[1] if found else ""


def processor() -> str:
    return cpu_info("model name") or platform.processor() or "Unknown processor"


def python_build() -> str:
    """The interpreter, with what decides how many instructions it and the C library take."""
    options = sysconfig.get_config_var("CONFIG_ARGS") or ""
    flags = {"--enable-optimizations": "PGO", "--with-lto": "LTO", "--enable-shared": "shared"}
    traits = [platform.python_compiler(), *(trait for flag, trait in flags.items() if flag in options)]
    traits.append(" ".join(platform.libc_ver()).strip())
    return f"CPython {platform.python_version()} ({', '.join(filter(None, traits))})"
