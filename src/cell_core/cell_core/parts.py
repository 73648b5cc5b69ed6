"""What the cell knows of a taught part. Metres and radians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cell_core.arrays import Floats, Ints
from cell_core.poses import planar

# The tool frame lies midway between the finger tips. Its z points out of the gripper and the
# fingers close along its x, so a grasp from above is a half turn about x.
POINTING_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Grasp:
    """A grasp from above, in a resting frame. A symmetric tool may also take it half turned."""

    x: float
    y: float
    z: float
    """Height of the finger tips above the table."""
    yaw: float
    """Heading of the line along which the fingers close, towards the left one."""
    width: float
    """The gap between the fingers when they hold the part."""
    opening: float
    """The gap with which they come down and let go."""
    quality: float
    """0 to 1; higher is steadier."""

    @property
    def rest_from_tool(self) -> Floats:
        return np.asarray(planar(self.x, self.y, self.z, self.yaw) @ POINTING_DOWN)


@dataclass(frozen=True, eq=False)
class RestingPose:
    """One way to lie on a table.

    Its frame has z up and its origin on the table, on the axis of symmetry if there is one and
    otherwise below the centre of mass.
    """

    rest_from_mesh: Floats
    probability: float
    symmetry: int
    """n-fold about z; 0 is round."""
    footprint: Floats
    """Convex outline from above, (n, 2), anticlockwise."""
    height: float
    grasps: tuple[Grasp, ...] = ()
    """Best first. Copies under the symmetry are left out."""
    no_grasp_reason: str = ""
    pinned: bool = False
    """Whether a user chose the grasps."""
    basis: str = ""
    """A digest of what decided them besides a plain gripper; empty if nothing did."""


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Floats
    faces: Ints

    @cached_property
    def length(self) -> float:
        """The longest side of its box."""
        return float(np.ptp(self.vertices, axis=0).max())


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    mesh: Mesh
    """With its centre of mass at the origin and its faces wound outwards."""
    pieces: tuple[Floats, ...]
    """Vertices of convex pieces whose union is close to the mesh, for physics."""
    resting_poses: tuple[RestingPose, ...]
    """Likeliest first."""
    source: str = ""
    """The CAD file's name."""
    sha256: str = ""
    """Of the CAD file."""
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the mesh's origin lies in the CAD file's frame, whose axes it keeps."""
