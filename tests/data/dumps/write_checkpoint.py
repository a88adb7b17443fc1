"""Wrote checkpoint.pt with PyTorch."""

import torch

ramp = torch.arange(12.0).reshape(3, 4)
tagged = ramp[1, ::2]
vars(tagged)["note"] = "a tensor with an attribute"
parameter = torch.nn.Parameter(ramp.to(torch.bfloat16).T)
checkpoint = {
    "model": {"weight": parameter, "tagged": tagged, "mask": ramp > 8},
    "state": {0: [ramp[2].to(torch.float8_e4m3fn), torch.tensor(3 + 4j)]},
    "expanded": torch.tensor(7, dtype=torch.uint16).expand(2, 5),
    "settings": [ramp.shape, ramp.device, ramp.dtype, b"bytes", {1, 2}, 0.5, None, 2**70],
}
torch.save(checkpoint, "checkpoint.pt")
