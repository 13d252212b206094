"""Range checks on a scene's settings."""


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    """Raise `ValueError` unless each named attribute lies within its (least, greatest) values."""
    for name, (low, high) in ranges.items():
        if not low <= (value := getattr(settings, name)) <= high:
            raise ValueError(
                f"{type(settings).__name__}.{name} must be from {low:g} to {high:g}, not {value}"
            )
