"""Steps for drawn formulas, by family, and NumPy's side of the functions that it lacks or that differ by a rule.

In a step, P is the last value, Q any value, X a literal axis and R the result. `;` ends a line, and `>` indents.
"""

import numpy as np

FAMILIES = {
    "maps": """
        relu(P) | silu(P * 0.25) | softmax(P * 0.25, X) | log_softmax(P * 0.25, axis) | logsumexp(P * 0.25, X)
        logsumexp(P * 0.25, axis, keep) | np.exp2(P * 0.125) | np.logaddexp(P * 0.5, Q * 0.5)
        np.nan_to_num(P / Q, posinf=9, neginf=-9)
        np.reciprocal(P * 1.0)
    """,
    "bits": """
        np.signbit(a) ^ (P > 0) | np.copysign(P * 1.0, a) | j.view(np.uint8) | i.astype(np.int16).view(np.int32)
    """,
    "views": """
        P.T | P.mT | np.transpose(P) | P.transpose(2, 0, 1) | np.transpose(P, (1, 0)) | np.swapaxes(P, X, X)
        np.swapaxes(P, axis, -1) | np.moveaxis(P, X, X) | np.moveaxis(P, axis, 0) | np.moveaxis(P, (0, -1), (-2, 0))
        np.squeeze(P) | np.squeeze(P[:1], 0) | np.squeeze(P[..., None], -1) | np.squeeze(P[:1], axis)
        np.flip(P) | np.flip(P, X) | np.flip(P, axis) | np.flip(P, axes) | np.roll(P, k) | np.roll(P, -k, axis)
        np.roll(P, (1, k), (0, -1)) | np.repeat(P, 2, X) | np.repeat(P, k, axis) | np.repeat(P, 2) | np.tile(P, 2)
        np.tile(P, (k, 1, 2)) | np.tril(P[None]) | np.triu(P[None], k - 1) | np.diagonal(P)
        np.diagonal(P, k - 1, X, axis)
        np.pad(P, 1) | np.pad(P, (k, 2), constant_values=1) | np.pad(P, ((0, 1), (k, 0)), "edge")
        np.pad(P, ((0, 0), (1, k), (3, 2)), mode="reflect") | np.pad(P, k, "reflect")
        np.pad(P, 1, constant_values=(1, 0))
        sliding_window_view(P, 2, X) | sliding_window_view(P, k, axis) | sliding_window_view(P, (2, 1), (0, -1))
        sliding_window_view(P, (1, 2, 2))[..., ::2, :, :, :]
    """,
    "gathers": """
        P[J, J] | P[:, J, J[:, None]] | P[J, :, J] | P[..., J, J] | P[0, :, J] | P[J, 1] | P[J[:, None], ..., J]
        P[1:, J, None, J] | P[[0, -1]] | P[..., [1, 0, 1]] | P[None, J, :, J, None]
    """,
    "new": """
        P + zeros((k, 1, 1)) | P * ones(P.shape[-1]) | P - full(P.shape, 2.5)
        eye(P.shape[-1], k + 1, 1 - k) * P.sum() | P.copy()
    """,
    "updates": """
        R = P + 0; R[1:] = 3 | R = P + 0; R[..., ::2] += P[..., ::2] | R = P + 0; R[0] = P[-1]
        R = P + 0; R[k:, None] *= 2
        R = P + 0; R.T[0] = 1 | R = P + 0; R[:, 1:][0] = 2 | R = P + 0; R[P > 1] = 0 | R = P + 0; R[...] = P[:1]
        R = P + 0; R[..., ::-1] = R | R = P + 0; R[:, j > 0] = 5
    """,
    "scatters": """
        R = P + 0; R[J] = 1 | R = P + 0; R[..., J] = P[..., :1] | R = P + 0; R[J, J] += 1
        R = P + 0; R[J, :, J] = P[0, :, 0]
        R = P + 0; R[1:, J] = 7 | R = P + 0; R[0, :, J] = P[0, :, 0] | R = P + 0; np.add.at(R, J, P[0])
        R = P + 0; np.maximum.at(R, (..., J), P[..., J] - 1) | R = P + 0; np.minimum.at(R, (J, J), 0)
        R = P + 0; np.multiply.at(R, J, 2) | R = P + 0; np.put_along_axis(R, i % 2, P[:1], X)
        R = P + 0; np.put_along_axis(R, i % 2 - 1, 3, axis) | np.bincount(i.ravel() % 4, minlength=4)
        np.bincount(j % 3, weights=b[0], minlength=3)
    """,
    "scans": """
        np.cumsum(P, X) | np.cumsum(P) | P.cumsum(axis) | np.cumprod(P % 3 - 1, X) | np.maximum.accumulate(P)
        np.minimum.accumulate(P, axis) | np.prod(P % 3 - 1, X) | np.prod(P % 2 + 1, axis, keepdims=keep)
    """,
    "sorts": """
        np.sort(P) | np.sort(P, X) | np.sort(P, None) | argsort(P, axis) | argsort(P // 3, X, descending=True)
        sort(P, axis, descending=keep) | topk(P, k)[0] | topk(P // 3, k, X)[1] | topk(P, 2, axis, keep)[1]
        np.sort(P)[..., :k] | argsort(P // 3)[..., -k:] | argsort(P // 3, 0)[::-1][:2] | np.sort(P)[..., -1]
        argsort(P // 3)[..., k] | np.sort(P)[..., :-3:-1] | argsort(P // 3, descending=True)[..., 1:3:2]
        argsort(P // 3, 0)[-3::2]
    """,
    "sizes": """
        P[P > 0] | P[..., j > 0] | P[P[..., 0] > 0] | flatnonzero(P) | unique(P // 3) | P[P > 0] * 2 + 1
        np.sum(P[P > 0]) * Q | np.mean(P[P > 0] * 1.0) + Q | np.sort(P[P != 0]) | np.cumsum(P[P > 1]) | P[P > 0][:k]
        Q * 1.0 + len(P[P > 0]) | unique(P // 3, return_inverse=True)[1] | unique(P // 3, True, False, True)[2]
        P.ravel()[flatnonzero(P > 0)] | np.stack(nonzero(a.reshape(a.shape[0], a.shape[1] * a.shape[2]) > 0), -1)
        R = P + 0; R[P > 0] += 2 | R = P + 0; R[P > 0] = P[P > 0] * 2 | P[..., j > 0].sum(-1)
        np.var(P[P > 0] * 1.0) + Q
    """,
    "loops": """
        R = P * 1.0; for n in range(k):; >R = R * 0.5 + Q[..., :1].sum() * n
        R = P[0] * 0.0; for n in range(P.shape[0]):; >R = R * 0.5 + P[n]
        R = P + 0; for n in range(1, P.shape[-1]):; >R[..., n] += R[..., n - 1]
        R = P * 1.0; for n in range(3):; >R = R - R.mean(X, keepdims=True) / (n + 1)
        R = P * 1.0; for n in range(10 + k, 0, -2):; >R = R + n if n % 4 == 0 else R * 0.5
        R = P[:2] * 0.0; for n in range(P.shape[0] - 1):; >R += P[n : n + 2] * (n + 1)
        R = P * 1.0; for n in range(P.shape[0]):; >R[n] = P[:n].sum(0)
        R = P * 1.0; s = 1; for n in range(k):; >for m in range(n + 1):; >>s = s * 2; >>R = R + s * m
        R = P + 0; for n in range(0, P.shape[-1] - 1, 2):; >R[..., n : n + 2] = P[..., n + 1, None]
        np.gcd(i, j) + P | np.lcm(i, 6) + P | searchsorted(np.sort(b[0]), P) | searchsorted(np.sort(j), P, "right")
    """,
    "products": """
        P * 1.0 @ (Q * 1.0).mT | P * 1.0 @ b.T | P * 1.0 @ b[0] | b[:, 0] @ (P * 1.0) | np.dot(P * 1.0, b.T)
        np.einsum("...c,bc->...b", P * 1.0, b) | np.einsum("abc,bc->a", P * 1.0, b)
        np.einsum("abc,dbc->dba", P * 1.0, a)
        np.einsum("a...,a...", P * 1.0, a) | np.einsum("ab->ba", P) | np.einsum("aa...->a...", P * 1.0)
        np.einsum("abc,bc,ade->ed", P * 1.0, b, a) | np.einsum("abc,b->acb", P * 1.0, b[:, 0])
        np.einsum("b...c,bc", P * 1.0, b)
        P + ragged_dot(b, a.mT, i[:, 0, 0] % 3).sum()
    """,
}


def steps_of(family):
    steps = [step.strip() for line in FAMILIES[family].splitlines() for step in line.split(" | ") if step.strip()]
    lines = [(step if step.startswith("R =") else f"R = {step}").replace("J", "(j % 2)") for step in steps]
    return [step.replace("; >>", "\n        ").replace("; >", "\n    ").replace("; ", "\n") for step in lines]


def _ranks(x, axis):
    """Whole numbers in the same order, with NaN the greatest."""
    np.empty(np.shape(x)).mean(axis)
    return np.unique(x, return_inverse=True)[1].reshape(np.shape(x))


def argsort(x, axis=-1, descending=False):
    keys = np.where(np.isnan(x), 1, -_ranks(x, axis)) if descending else _ranks(x, axis)
    return np.argsort(keys, axis, stable=True).astype(np.int32)


def topk(x, k, axis=-1, largest=True):
    places = np.take(np.argsort(_ranks(x, axis) * (-1 if largest else 1), axis, stable=True), range(k), axis)
    if k > x.shape[axis]:
        raise ValueError("k is too large")
    return np.take_along_axis(x, places, axis), places.astype(np.int32)


def softmax(x, axis):
    weights = np.exp(x - np.max(x, axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def logsumexp(x, axis, keepdims=False):
    np.mean(x, axis), np.max(x, axis)
    return np.logaddexp.reduce(x, axis, keepdims=keepdims)


def log_softmax(x, axis):
    shifted = x - np.max(x, axis, keepdims=True)
    return shifted - logsumexp(shifted, axis, True)


def ragged_dot(x, w, sizes):
    groups = np.repeat(np.arange(len(w)), sizes)[: len(x)]
    return np.pad(np.einsum("mk,mkn->mn", x[: len(groups)], w[groups]), ((0, len(x) - len(groups)), (0, 0)))


def unique(x, *flags, **named):
    found = np.unique(x, *flags, **named)
    return (found[0], *(each.astype(np.int32) for each in found[1:])) if isinstance(found, tuple) else found


NAMES = {
    **{each.__name__: each for each in (argsort, topk, softmax, logsumexp, log_softmax, ragged_dot, unique)},
    **{name: getattr(np, name) for name in ("zeros", "ones", "full", "eye")},
    "sort": lambda x, axis, descending: np.take_along_axis(x, argsort(x, axis, descending), axis),
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "searchsorted": lambda *args: np.searchsorted(*args).astype(np.int32),
    "flatnonzero": lambda x: np.flatnonzero(x).astype(np.int32),
    "nonzero": lambda x: tuple(each.astype(np.int32) for each in np.nonzero(x)),
}
