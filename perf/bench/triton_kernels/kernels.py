"""Typical Triton kernels."""
# mypy: allow-untyped-decorators
import triton
import triton.language as tl
from triton.language import constexpr
from triton.language import tensor as Value
from triton.language.extra import libdevice


@triton.jit
def vadd(x: Value, y: Value, o: Value, n: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    m = i < n
    tl.store(o + i, tl.load(x + i, m) + tl.load(y + i, m), m)


@triton.jit
def softmax(x: Value, o: Value, stride: Value, n: Value, B: constexpr) -> None:
    r = tl.program_id(0)
    c = tl.arange(0, B)
    v = tl.load(x + r * stride + c, c < n, -float("inf")).to(tl.float32)
    e = tl.exp(v - tl.max(v, 0))
    tl.store(o + r * stride + c, e / tl.sum(e, 0), c < n)


@triton.jit
def layernorm(x: Value, o: Value, w: Value, b: Value, stride: Value, n: Value, eps: Value, B: constexpr) -> None:
    r = tl.program_id(0)
    x += r * stride
    o += r * stride
    s = tl.zeros([B], tl.float32)
    q = tl.zeros([B], tl.float32)
    for k in range(0, n, B):
        c = k + tl.arange(0, B)
        v = tl.load(x + c, c < n, 0.).to(tl.float32)
        s += v
        q += v * v
    mean = tl.sum(s, 0) / n
    rstd = 1 / tl.sqrt(tl.sum(q, 0) / n - mean * mean + eps)
    for k in range(0, n, B):
        c = k + tl.arange(0, B)
        m = c < n
        v = tl.load(x + c, m, 0.).to(tl.float32)
        tl.store(o + c, (v - mean) * rstd * tl.load(w + c, m) + tl.load(b + c, m), m)


@triton.jit
def gelu(x: Value, o: Value, n: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    m = i < n
    v = tl.load(x + i, m).to(tl.float32)
    tl.store(o + i, 0.5 * v * (1 + tl.erf(v * 0.70710678)) + libdevice.tanh(v) + tl.sigmoid(v), m)


@triton.jit
def dropout(x: Value, o: Value, n: Value, p: Value, seed: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    m = i < n
    tl.store(o + i, tl.where(tl.rand(seed, i) > p, tl.load(x + i, m) / (1 - p), 0.), m)


@triton.jit
def quant(x: Value, o: Value, n: Value, s: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    m = i < n
    tl.store(o + i, (tl.load(x + i, m).to(tl.float32) * s).to(o.dtype.element_ty), m)


@triton.jit
def atomic_add(x: Value, idx: Value, o: Value, n: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    m = i < n
    tl.atomic_add(o + tl.load(idx + i, m, 0), tl.load(x + i, m), m, sem="relaxed")


@triton.jit
def atomic_row(x: Value, o: Value, n: Value, B: constexpr) -> None:
    c = tl.arange(0, B)
    i = tl.program_id(0) * B + c
    tl.atomic_add(o + c, tl.load(x + i, i < n, 0.), sem="relaxed")


@triton.jit
def atomic_max(x: Value, o: Value, n: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.atomic_max(o, tl.max(tl.load(x + i, i < n, -1e30), 0))


@triton.jit
def lock(x: Value, o: Value, flag: Value, B: constexpr) -> None:
    c = tl.arange(0, B)
    v = tl.load(x + tl.program_id(0) * B + c)
    while tl.atomic_cas(flag, 0, 1) == 1:
        pass
    tl.store(o + c, tl.load(o + c) + v)
    tl.debug_barrier()
    tl.atomic_xchg(flag, 0)


@triton.jit
def scan(x: Value, o: Value, n: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    m = i < n
    tl.store(o + i, tl.cumsum(tl.load(x + i, m, 0), 0), m)


@triton.jit
def sort(x: Value, o: Value, B: constexpr) -> None:
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(o + i, tl.sort(tl.load(x + i)))


@triton.jit
def argmax(x: Value, o: Value, n: Value, B: constexpr) -> None:
    c = tl.arange(0, B)
    tl.store(o + tl.program_id(0), tl.argmax(tl.load(x + tl.program_id(0) * n + c, c < n, -1e30), 0))


@triton.jit
def histogram(x: Value, o: Value, B: constexpr) -> None:
    tl.store(o + tl.arange(0, 64), tl.histogram(tl.load(x + tl.arange(0, B)), 64))


@triton.jit
def transpose(x: Value, o: Value, n: Value, B: constexpr) -> None:
    r = tl.program_id(0) * B + tl.arange(0, B)
    c = tl.program_id(1) * B + tl.arange(0, B)
    tl.store(o + c[:, None] * n + r[None, :], tl.trans(tl.load(x + r[:, None] * n + c[None, :])))


@triton.jit
def matmul(a: Value, b: Value, c: Value, M: Value, N: Value, K: Value, BM: constexpr, BN: constexpr,
           BK: constexpr) -> None:
    """a is M x K, b is N x K, both row-major."""
    pid = tl.program_id(0)
    nn = tl.cdiv(N, BN)
    rm = (pid // nn) * BM + tl.arange(0, BM)
    rn = (pid % nn) * BN + tl.arange(0, BN)
    rk = tl.arange(0, BK)
    pa = a + (rm % M)[:, None] * K + rk[None, :]
    pb = b + (rn % N)[None, :] * K + rk[:, None]
    acc = tl.zeros([BM, BN], tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for k in range(0, tl.cdiv(K, BK)):
        acc = tl.dot(tl.load(pa), tl.load(pb), acc, out_dtype=acc.dtype)
        pa += BK
        pb += BK
    tl.store(c + rm[:, None] * N + rn[None, :], acc.to(c.dtype.element_ty), (rm[:, None] < M) & (rn[None, :] < N))


@triton.jit
def flash(Q: Value, K: Value, V: Value, OUT: Value, scale: Value, n: Value, BM: constexpr, BN: constexpr,
          D: constexpr, CAUSAL: constexpr) -> None:
    h = tl.program_id(1) * n * D
    rm = tl.program_id(0) * BM + tl.arange(0, BM)
    rn = tl.arange(0, BN)
    rd = tl.arange(0, D)
    q = tl.load(Q + h + rm[:, None] * D + rd[None, :])
    m = tl.full([BM], -float("inf"), tl.float32)
    total = tl.zeros([BM], tl.float32)
    acc = tl.zeros([BM, D], tl.float32)
    hi = (tl.program_id(0) + 1) * BM if CAUSAL else n
    for s in range(0, hi, BN):
        k = tl.load(K + h + (s + rn)[None, :] * D + rd[:, None])
        qk = tl.dot(q, k) * (scale * 1.44269504)
        if CAUSAL:
            qk = tl.where(rm[:, None] >= (s + rn)[None, :], qk, -1e6)
        m2 = tl.maximum(m, tl.max(qk, 1))
        p = tl.exp2(qk - m2[:, None])
        alpha = tl.exp2(m - m2)
        total = total * alpha + tl.sum(p, 1)
        v = tl.load(V + h + (s + rn)[:, None] * D + rd[None, :])
        acc = tl.dot(p.to(v.dtype), v, acc * alpha[:, None])
        m = m2
    tl.store(OUT + h + rm[:, None] * D + rd[None, :], (acc / total[:, None]).to(OUT.dtype.element_ty))
