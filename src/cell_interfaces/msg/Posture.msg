float64[] joints  # Radians, from the base to the wrist.
