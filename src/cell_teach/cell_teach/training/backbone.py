"""The ImageNet network that both the detector and the orientation network start from."""

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from cell_teach.weights import MOBILENET, fetch_weights


class Backbone(nn.Module):
    """RGB from 0 to 1 in; 64 features at stride 8 and 96 at stride 16 out.

    The last stage holds most of the weights and sees further than a part reaches, so it is cut.
    """

    def __init__(self) -> None:
        super().__init__()
        whole = timm.create_model(MOBILENET)
        self.conv_stem = whole.get_submodule("conv_stem")
        self.bn1 = whole.get_submodule("bn1")
        self.blocks = nn.ModuleList(list(whole.get_submodule("blocks").children())[:3])

    def load_pretrained(self) -> None:
        stored = load_file(fetch_weights(MOBILENET))
        self.load_state_dict({name: stored[name] for name in self.state_dict()})
        # The first layers find edges and corners, which need no relearning, and their gradients
        # would take a third of each step.
        for layer in (self.conv_stem, self.bn1, self.blocks[0]):
            layer.requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        stem = self.bn1(self.conv_stem((images - 0.45) / 0.226))
        fine = self.blocks[1](self.blocks[0](stem))
        return [fine, self.blocks[2](fine)]


def as_input(images: Tensor) -> Tensor:
    """Bytes (n, height, width, 3) as the networks take them."""
    return images.permute(0, 3, 1, 2).to(torch.float32) / 255
