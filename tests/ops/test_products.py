import pytest
import torch

from paceline.compile import cache
from paceline.ops import products

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


def operands(shape, transposed):
    generator = torch.Generator().manual_seed(0)
    x, weight = torch.randn(*shape, 24, generator=generator), torch.randn(40, 24, generator=generator)
    return x, weight.T.contiguous().T if transposed else weight


def with_gradients(linear, x, weight):
    x, weight = x.detach().requires_grad_(), weight.detach().requires_grad_()
    output = linear(x, weight)
    return output, *torch.autograd.grad(output.sin().sum(), [x, weight])


@pytest.mark.parametrize("shape", [(33,), (2, 5)])
@pytest.mark.parametrize("transposed", [False, True])
def test_linear_has_the_value_and_gradients_of_torchs(shape, transposed):
    ours, torchs = (
        with_gradients(f, *operands(shape, transposed)) for f in (products.linear, torch.nn.functional.linear)
    )
    torch.testing.assert_close(ours, torchs, rtol=1e-4, atol=1e-4)


def test_a_packed_weight_serves_any_number_of_rows():
    x, weight = operands((33,), transposed=False)
    packed = products.packed(weight, rows=8)
    for rows in (1, 8, 33):
        torch.testing.assert_close(products.product(x[:rows], packed), x[:rows] @ weight.T, rtol=1e-4, atol=1e-4)


@pytest.mark.slow
def test_compiled_code_multiplies_by_weights_that_change():
    x, weight = operands((33,), transposed=True)

    def everything(x, flat, linear=products.linear):
        parts = with_gradients(linear, x, flat[40:].view(24, 40).T)
        return torch.cat([part.flatten() for part in parts]).detach()

    flat = torch.cat([torch.zeros(40), weight.T.flatten()])
    compiled = cache.compiled(everything, [x, flat], "products")
    flat *= 0.5
    expected = everything(x, flat, torch.nn.functional.linear)
    torch.testing.assert_close(compiled([x, flat])[0], expected, rtol=1e-4, atol=1e-4)
