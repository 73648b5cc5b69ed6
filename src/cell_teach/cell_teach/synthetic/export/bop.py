"""The BOP benchmark's form: models, poses, depth and masks. Its lengths are in millimetres."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh
from scipy.spatial.distance import pdist

from cell_core.arrays import Mask
from cell_core.parts import Part
from cell_teach.synthetic.dataset import encode_jpeg
from cell_teach.synthetic.export.entries import Entry
from cell_teach.synthetic.export.images import depth_counts, save, save_lossless
from cell_teach.synthetic.generator import Sample
from cell_teach.synthetic.silhouettes import Silhouette

MM = 1000.0
SCENE_IMAGES = 1000


def write_models(folder: Path, parts: Sequence[Part]) -> None:
    information = {}
    files = {}
    for number, part in enumerate(parts, 1):
        mesh = trimesh.Trimesh(MM * part.mesh.vertices, part.mesh.faces, process=False)
        files[f"obj_{number:06}.ply"] = trimesh.exchange.ply.export_ply(mesh, vertex_normal=True)
        information[number] = {
            "name": part.name,
            "diameter": float(pdist(mesh.convex_hull.vertices).max()),
            **{f"min_{axis}": low for axis, low in zip("xyz", mesh.bounds[0], strict=True)},
            **{f"size_{axis}": size for axis, size in zip("xyz", mesh.extents, strict=True)},
        }
    files["models_info.json"] = json.dumps(information, indent=1).encode()
    for models in ("models", "models_eval"):
        for name, content in files.items():
            save(folder / "bop" / models / name, content)


def write_picture(
    folder: Path, split: str, index: int, sample: Sample, parts: int, depth_step: float
) -> dict[str, Any]:
    """Write its images, and return its value in each of the scene's files."""
    if sample.depth is None:
        raise ValueError("BOP needs a sample with masks.")
    scene, stem = _scene_folder(folder, split, index), f"{index % SCENE_IMAGES:06}"
    view, lens = sample.scene.view, sample.scene.view.intrinsics
    counts = depth_counts(sample.depth, depth_step)
    save(scene / "rgb" / f"{stem}.jpg", encode_jpeg(sample.image))
    save_lossless(scene / "depth" / f"{stem}.png", counts)

    poses: list[dict[str, Any]] = []
    sights = []
    for body, seen in zip(sample.scene.objects, sample.silhouettes, strict=True):
        if body.mesh >= parts:
            continue
        whole = seen.in_image(seen.whole, lens.width, lens.height)
        visible = seen.in_image(seen.visible, lens.width, lens.height)
        for kind, mask in (("mask", whole), ("mask_visib", visible)):
            save_lossless(scene / kind / f"{stem}_{len(poses):06}.png", mask * np.uint8(255))
        pose = view.camera_from_world @ body.world_from_mesh
        poses.append(
            {
                "obj_id": body.mesh + 1,
                "cam_R_m2c": pose[:3, :3].ravel().tolist(),
                "cam_t_m2c": (MM * pose[:3, 3]).tolist(),
            }
        )
        sights.append(
            {
                "bbox_obj": _box(seen, seen.whole),
                "bbox_visib": _box(seen, seen.visible),
                "px_count_all": int(np.count_nonzero(seen.whole)),
                "px_count_valid": int(np.count_nonzero(counts[whole])),
                "px_count_visib": int(np.count_nonzero(visible)),
                "visib_fract": seen.visible_share,
            }
        )
    camera = {
        "cam_K": [lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1],
        "depth_scale": MM * depth_step,
        "cam_R_w2c": view.camera_from_world[:3, :3].ravel().tolist(),
        "cam_t_w2c": (MM * view.camera_from_world[:3, 3]).tolist(),
    }
    return {"scene_camera": camera, "scene_gt": poses, "scene_gt_info": sights}


@contextmanager
def scenes(folder: Path) -> Iterator[Callable[[Entry], None]]:
    """Gives the function that adds a split's next picture. One scene is held at a time."""
    held: list[Entry] = []

    def flush() -> None:
        scene = _scene_folder(folder, held[0].split, held[0].index)
        for name in held[0].bop:
            values = {entry.index % SCENE_IMAGES: entry.bop[name] for entry in held}
            save(scene / f"{name}.json", json.dumps(values).encode())
        held.clear()

    def add(entry: Entry) -> None:
        if entry.number == 0:
            _write_camera(folder, entry)
        if len(held) == SCENE_IMAGES:
            flush()
        held.append(entry)

    yield add
    flush()


def _write_camera(folder: Path, entry: Entry) -> None:
    """Readers expect one for the whole dataset, though each image has its own."""
    camera = entry.bop["scene_camera"]
    fx, _, cx, _, fy, cy, *_ = camera["cam_K"]
    values = {"width": entry.width, "height": entry.height, "fx": fx, "fy": fy, "cx": cx, "cy": cy}
    values["depth_scale"] = camera["depth_scale"]
    save(folder / "bop" / "camera.json", json.dumps(values).encode())


def _scene_folder(folder: Path, split: str, index: int) -> Path:
    # Readers look for JPEG files only in splits of the type "pbr".
    return folder / "bop" / f"{split}_pbr" / f"{index // SCENE_IMAGES:06}"


def _box(seen: Silhouette, mask: Mask) -> list[int]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return [seen.left + x, seen.top + y, width, height] if width else [-1] * 4
