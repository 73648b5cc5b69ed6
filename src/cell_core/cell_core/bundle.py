"""The part bundle: a folder of JSON, safetensors and ONNX files that `cell teach` writes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from cell_core.config import ToolConfig
from cell_core.config.tool import Jaws
from cell_core.documents import check_format
from cell_core.errors import UserError
from cell_core.limits import MAX_PART_FACES, check_part_count
from cell_core.parts import Grasp, Mesh, Part, RestingPose

FORMAT = 1
MANIFEST = "bundle.json"
GEOMETRY = "geometry.safetensors"
DETECTOR = "detector.onnx"
DETECTOR_WEIGHTS = "detector.safetensors"
SECOND_OPINION = "second_opinion.onnx"
SECOND_OPINION_WEIGHTS = "second_opinion.safetensors"
ORIENTATION = "orientation.onnx"
REPORT = "report.html"
PHOTOS = "photos.safetensors"
DETECTOR_FILES = (DETECTOR, DETECTOR_WEIGHTS, SECOND_OPINION, SECOND_OPINION_WEIGHTS)
"""Only the large detector has the last two."""
RUNNING_FILES = (MANIFEST, GEOMETRY, DETECTOR, SECOND_OPINION, ORIENTATION)
"""All that a running cell reads."""
FILES = (MANIFEST, GEOMETRY, *DETECTOR_FILES, ORIENTATION, REPORT, PHOTOS)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    parts: dict[str, Part]
    """In the order of the networks' classes."""
    tool: ToolConfig
    """The gripper that the grasps were made for."""
    record: dict[str, Any]
    """How it was taught: seed, settings and scores."""

    @property
    def has_large_detector(self) -> bool:
        return bool(self.record.get("recipe", {}).get("detector") == "large")


def damaged(folder: Path, cause: object) -> UserError:
    return UserError(f"The bundle {folder} is damaged ({cause}). Copy or teach it again.")


def write_parts(
    folder: Path, parts: Sequence[Part], tool: ToolConfig, record: dict[str, Any]
) -> None:
    """Write a bundle's manifest and geometry; the networks are added beside them."""
    arrays: dict[str, Any] = {}
    entries = []
    for index, part in enumerate(parts):
        arrays[f"{index}.vertices"] = np.ascontiguousarray(part.mesh.vertices, np.float32)
        arrays[f"{index}.faces"] = np.ascontiguousarray(part.mesh.faces, np.int32)
        for number, piece in enumerate(part.pieces):
            arrays[f"{index}.piece.{number}"] = np.ascontiguousarray(piece, np.float32)
        entries.append(
            {
                "name": part.name,
                "source": part.source,
                "sha256": part.sha256,
                "centre": part.centre,
                "pieces": len(part.pieces),
                "resting_poses": [asdict(pose) for pose in part.resting_poses],
            }
        )
    jaws = tool.model_dump(include={*Jaws.model_fields, "driver", "wiring"}, exclude_none=True)
    manifest = {"format": FORMAT, "record": record, "tool": jaws, "parts": entries}
    (folder / GEOMETRY).write_bytes(save(arrays))
    (folder / MANIFEST).write_text(json.dumps(manifest, default=lambda value: value.tolist()))


def load_bundle(folder: Path) -> Bundle:
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} is not a part bundle. Make one with `cell teach CAD --out DIR`.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        check_format(manifest["format"], FORMAT, "bundle", folder)
        check_part_count(len(manifest["parts"]), folder)
        arrays = load_file(folder / GEOMETRY)
        parts = [_part(index, entry, arrays) for index, entry in enumerate(manifest["parts"])]
        tool = ToolConfig.model_validate(manifest["tool"])
        return Bundle(folder, {part.name: part for part in parts}, tool, manifest["record"])
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise damaged(folder, repr(error)) from error


def _part(index: int, entry: dict[str, Any], arrays: dict[str, Any]) -> Part:
    if (faces := len(arrays[f"{index}.faces"])) > MAX_PART_FACES:
        raise ValueError(f"a part has {faces:,} faces, and the limit is {MAX_PART_FACES:,}")
    return Part(
        name=entry["name"],
        mesh=Mesh(arrays[f"{index}.vertices"].astype(float), arrays[f"{index}.faces"]),
        pieces=tuple(
            arrays[f"{index}.piece.{number}"].astype(float) for number in range(entry["pieces"])
        ),
        resting_poses=tuple(_resting_pose(pose) for pose in entry["resting_poses"]),
        source=entry["source"],
        sha256=entry["sha256"],
        centre=tuple(entry["centre"]),
    )


def _resting_pose(entry: dict[str, Any]) -> RestingPose:
    entry["rest_from_mesh"] = np.array(entry["rest_from_mesh"], float)
    entry["footprint"] = np.array(entry["footprint"], float)
    entry["grasps"] = tuple(Grasp(**grasp) for grasp in entry["grasps"])
    return RestingPose(**entry)
