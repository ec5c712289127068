"""The operators under PyTorch's own checks and its compiler."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

CALLS = {
    "gate": lambda: ((torch.randn(3, 4, 10),), {}),
    "normalise": lambda: ((torch.randn(6, 3).T, torch.randn(6), torch.randn(3, 6)), {"epsilon": 0.1}),
    "peak": lambda: ((torch.randn(3, 4, 5), [0, -1]), {"keepdims": True}),
    "positives": lambda: ((torch.randn(9),), {}),
    "decay": lambda: (([torch.randn(3), torch.randn(2, 5)], [torch.randn(3), torch.randn(2, 5)], 0.5), {}),
    "accumulate": lambda: ((torch.randn(4, 5), torch.randn(5)), {"weight": 2, "U": torch.float16}),
}


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(ops, name):
    assert set(torch.library.opcheck(getattr(ops, name), *CALLS[name]()).values()) == {"SUCCESS"}


class Block(torch.nn.Module):
    """A decoder block, with the generated operators or with PyTorch's."""

    def __init__(self, width=32, heads=4):
        super().__init__()
        self.heads, self.ops = heads, None
        self.gammas = torch.nn.Parameter(torch.randn(2, width))
        self.qkv, self.out = torch.nn.Linear(width, 3 * width), torch.nn.Linear(width, width)
        self.up, self.down = torch.nn.Linear(width, 4 * width), torch.nn.Linear(2 * width, width)

    def norm(self, x, gamma):
        return self.ops.normalise(x, gamma)[0] if self.ops else torch.rms_norm(x, gamma.shape, gamma, 1e-6)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x, self.gammas[0])).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = q @ k.mT / q.shape[-1] ** 0.5
        weights = torch.exp(scores - (self.ops.peak(scores, keepdims=True) if self.ops else scores.amax(-1, True)))
        attended = self.out((weights / weights.sum(-1, True) @ v).transpose(1, 2).flatten(2))
        if self.ops:
            self.ops.accumulate(attended, x, weight=1)
            return attended + self.down(self.ops.gate(self.up(self.norm(attended, self.gammas[1]))))
        a, b = self.up(self.norm(x + attended, self.gammas[1])).chunk(2, -1)
        return x + attended + self.down(torch.nn.functional.silu(a) * b)


@torch.no_grad()
def test_a_transformer_block_matches_and_compiles_once_for_all_sizes(ops):
    torch.manual_seed(0)
    block = Block()
    inputs = [torch.randn(batch, tokens, 32) for batch, tokens in ((2, 7), (3, 19), (5, 11))]
    wanted = [block(x) for x in inputs]
    block.ops = ops
    assert_close([block(x) for x in inputs], wanted)

    backend = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(block, backend=backend, fullgraph=True, dynamic=True)
    assert_close([compiled(x) for x in inputs], wanted)
    assert backend.frame_count == 1


def test_extents_that_the_spec_computes_stay_symbolic(ops):
    class Gated(torch.nn.Module):
        def forward(self, x):
            return ops.gate(x)

    half = torch.export.Dim("half", min=2, max=4096)
    exported = torch.export.export(Gated(), (torch.randn(3, 8),), dynamic_shapes=[{1: 2 * half}])
    assert exported.module()(torch.randn(3, 50)).shape == (3, 25)


def test_a_compiled_gradient_raises_too(ops):
    with pytest.raises(RuntimeError, match="derivative for sample_ops::gate is not implemented"):
        compiled = torch.compile(lambda x: ops.gate(x).sum(), backend="aot_eager", fullgraph=True)
        compiled(torch.randn(2, 8, requires_grad=True)).backward()
