"""Values that follow the progress of a run, which goes from 0 to 1."""


def ramp(start: float, end: float, progress: float, saturation: float) -> float:
    """Equation 5.1: linear until `saturation`, then level."""
    return start + (end - start) * min(1.0, progress / saturation)
