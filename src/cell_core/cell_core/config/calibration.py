"""What `cell calibrate` needs to know of a cell."""

from cell_core.documents import Section


class CalibrationConfig(Section):
    pass
