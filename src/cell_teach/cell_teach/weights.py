"""The ImageNet weights that teaching starts from (timm, Apache-2.0)."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from cell_core.errors import UserError

NAME = "mobilenetv4_conv_small.e2400_r224_in1k"


def fetch_weights() -> Path:
    """Downloads them once; afterwards they come from the cache, and nothing is asked online."""
    source = f"timm/{NAME}", "model.safetensors"
    cached = try_to_load_from_cache(*source)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(*source))
    except OSError as error:
        raise UserError(
            f"The first `cell teach` downloads timm/{NAME} (15 MB) from huggingface.co, and "
            f"could not: {type(error).__name__}. Connect once, or copy its cache to HF_HOME."
        ) from error
