"""The cell's own logic wired together in one process, with no ROS."""

from collections.abc import Callable, Mapping

from cell_core.arrays import Floats, Image
from cell_core.bundle import Bundle
from cell_core.camera import View
from cell_core.config import CellConfig, Mode
from cell_core.exposure import check_exposure
from cell_core.parts import Part
from cell_core.sightings import Sighting
from cell_detection.detector import Detector
from cell_geometry.cad.refit import fit_to_tool
from cell_geometry.kinematics import Kinematics
from cell_grasping.picker import Picker
from cell_localization.piles import DepthCheck
from cell_localization.sighting import make_sighting
from cell_matching.matcher import Matcher
from cell_motion.arm import Motion
from cell_motion.planner import Planner
from cell_orientation.estimator import OrientationEstimator
from cell_policy.policies import LearnedMotions
from cell_sim.drivers import Drivers
from cell_sim.engines import make_plant


class Pipeline:
    """The four perception stages, from an image to things on the table."""

    def __init__(self, config: CellConfig, bundle: Bundle, mode: Mode) -> None:
        self._config = config
        self.detector = Detector(bundle, config.perception.min_score)
        self._estimator = OrientationEstimator(bundle)
        self._matcher = Matcher(bundle, config, mode)
        self._depth_check = DepthCheck(config, bundle.parts)

    def see(self, stamp: float, image: Image, view: View, depth: Floats | None = None) -> Sighting:
        check_exposure(image)
        orientations = self._estimator.estimate(image, self.detector.detect(image))
        placements = [self._matcher.place(image, view, each) for each in orientations]
        sighting = make_sighting(self._config, stamp, image, view, orientations, placements)
        return self._depth_check.apply(sighting, view, depth)


class SimulatedCell:
    """Implements `Perception` for its own picker, from the simulated camera's images alone."""

    def __init__(
        self,
        config: CellConfig,
        bundle: Bundle,
        mode: Mode,
        watch: Callable[[Image, View, Sighting], None] = lambda *_: None,
        *,
        actual: CellConfig | None = None,
        sim: str = "pybullet",
        planner: Planner | None = None,
        speed: float = 1.0,
        untaught: Mapping[str, Part] | None = None,
    ) -> None:
        """`watch` is shown every frame that the picker uses.

        The simulator builds the `actual` cell, where that differs from what `config` says of it.
        Its scenes may also hold the `untaught` parts.
        """
        bundle = fit_to_tool(bundle, config)
        self._watch, self._use_depth = watch, config.camera.use_depth
        self.world = make_plant(sim, actual or config, {**bundle.parts, **(untaught or {})})
        self._lens, self._kinematics = config.camera.lens, Kinematics(config)
        drivers = self._drivers = Drivers(self.world)
        self.world.cabinet.guarding = True
        self.clock = drivers.clock
        self.pipeline = Pipeline(config, bundle, mode)
        self.motion = Motion(
            config,
            drivers.controller,
            drivers.fingers,
            self.clock,
            planner,
            robot=drivers.robot,
            speed=speed,
        )
        self.motion.start()
        self.policies = LearnedMotions(config, self.motion)
        self.picker = Picker(
            config, bundle, self, self.motion, self.motion, self.clock, policies=self.policies
        )

    def capture(self, after: float) -> tuple[float, Image, View]:
        return self._capture(after, depth=False)[:3]

    def capture_with_depth(self, after: float) -> tuple[float, Image, View, Floats | None]:
        """The depth is None if the cell file turns it off."""
        return self._capture(after, self._use_depth)

    def _capture(self, after: float, depth: bool) -> tuple[float, Image, View, Floats | None]:
        frame = self._drivers.camera.capture(after, depth)
        intrinsics = self._lens.intrinsics if self._lens else frame.intrinsics
        view = View(intrinsics, self._kinematics.camera_pose(frame.joints))
        return frame.stamp, frame.image, view, frame.depth

    def locate(self, after: float) -> Sighting:
        stamp, image, view, depth = self.capture_with_depth(after)
        sighting = self.pipeline.see(stamp, image, view, depth)
        self._watch(image, view, sighting)
        return sighting
