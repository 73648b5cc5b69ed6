"""The ImageNet weights that teaching starts from (timm, Apache-2.0)."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from cell_core.errors import UserError

NAME = "mobilenetv4_conv_small.e2400_r224_in1k"


def fetch_weights() -> Path:
    """Downloads them once; afterwards they come from the cache, with or without a network."""
    try:
        return Path(hf_hub_download(f"timm/{NAME}", "model.safetensors"))
    except OSError as error:
        raise UserError(
            f"The first `cell teach` downloads timm/{NAME} (15 MB) from huggingface.co, and "
            f"could not: {type(error).__name__}. Connect once, or copy its cache to HF_HOME."
        ) from error
