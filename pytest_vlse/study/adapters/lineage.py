"""Recognising a library's classes by name, so that the library need not be imported."""


def name_of(kind: type) -> str:
    """The top-level package and the class, such as "sklearn.Pipeline"."""
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


def descends_from(kind: object, *ancestors: str) -> bool:
    """Whether `kind` is a class that has one of these among its bases, or is one."""
    return isinstance(kind, type) and any(name_of(base) in ancestors for base in kind.__mro__)
