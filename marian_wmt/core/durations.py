"""Lengths of time as people read them."""


def duration(seconds: float) -> str:
    """Such as `4.2 s`, `3 min 05 s` or `26 h 10 min`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes == 0:
        return f"{seconds:.1f} s" if seconds < 10 else f"{rest} s"
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
