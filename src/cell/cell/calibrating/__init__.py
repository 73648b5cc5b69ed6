"""The steps of `cell calibrate`: from recorded or live data to the calibration file."""
