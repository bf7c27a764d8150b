"""Naming classes after the module that users import them from."""


def publish(namespace: dict[str, object]) -> None:
    """Give the classes in a package's `__all__` its name, so that tracebacks and pickles name no private module."""
    for public in map(namespace.get, namespace["__all__"]):  # type: ignore[call-overload]
        if isinstance(public, type) and public.__module__ != namespace["__name__"]:
            public.__module__ = str(namespace["__name__"])
