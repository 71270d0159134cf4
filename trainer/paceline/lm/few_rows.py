"""Linear layers for decoding on a CPU, where a few rows meet a large matrix."""

import torch
from torch import Tensor

_FEW = range(4, 129)


class FewRowsLinear(torch.nn.Linear):
    """Computes (W xT)T for few rows. BLAS then repacks the small operand, and reads the weights just once."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled() or input.shape[:-1].numel() not in _FEW:
            return torch.nn.functional.linear(input, self.weight, self.bias)
        output = torch.mm(self.weight, input.flatten(0, -2).T).T.contiguous().unflatten(0, input.shape[:-1])
        return output if self.bias is None else output.add_(self.bias)


def speed_up_decoding(model: torch.nn.Module) -> None:
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.__class__ = FewRowsLinear
