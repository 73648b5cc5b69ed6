"""The pretrained weights that teaching starts from (timm, both Apache-2.0)."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from cell_core.errors import UserError
from cell_teach.synthetic.recipe import DetectorKind

MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
DINO = "vit_small_patch14_reg4_dinov2.lvd142m"
MEGABYTES = {MOBILENET: 15, DINO: 88}


def fetch_weights(name: str) -> Path:
    """Downloads them once; afterwards they come from the cache, and nothing is asked online."""
    source = f"timm/{name}", "model.safetensors"
    cached = try_to_load_from_cache(*source)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(*source))
    except OSError as error:
        raise UserError(
            f"Training first downloads timm/{name} ({MEGABYTES[name]} MB) from huggingface.co, and "
            f"could not: {type(error).__name__}. Connect once, or copy its cache to HF_HOME."
        ) from error


def fetch_all(detector: DetectorKind) -> None:
    """So that a download fails before any time has gone on pictures."""
    fetch_weights(MOBILENET)
    if detector == "large":
        fetch_weights(DINO)
