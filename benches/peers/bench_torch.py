"""PyTorch peer: eager, or with PEERS_COMPILE=1 each job as one torch.compile graph."""

import math
import os

import torch

from common import BATCH, LR, best, dump, elementwise_inputs, main, report

torch.set_num_threads(1)
torch.set_flush_denormal(True)
COMPILE = os.environ.get("PEERS_COMPILE") == "1"
PEER = ("torch-compile" if COMPILE else "torch-eager") + os.environ.get("PEERS_TAG", "")
T = torch.from_numpy
if COMPILE:
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    assert pick_vec_isa(), "Inductor found no vector ISA and would emit scalar code"


def prepare(f):
    if not COMPILE:
        return f
    torch.compiler.reset()
    return torch.compile(f, fullgraph=True, dynamic=False)


def value_and_grad(f, params, *args):
    if COMPILE:
        g, value = torch.func.grad_and_value(f)(params, *args)
        return value, g
    params = [w.detach().requires_grad_() for w in params]
    value = f(params, *args)
    return value.detach(), torch.autograd.grad(value, params)


def forward(params, h, affine=torch.addmm):
    for w, b in params[:-1]:
        h = affine(b, h, w).relu_()
    w, b = params[-1]
    return affine(b, h, w).squeeze(-1)


def log_t3(w, c):
    return -2 * torch.log1p(c * w.square()).sum()


def bailey(nu, uniforms):
    """Exact Student-t draws from two uniforms, without rejection (Bailey 1994).

    Callers draw the uniforms outside the graph: Inductor's own generator is slower than eager's.
    """
    u, v = uniforms
    return (
        (1 - u).log_().mul_(-2 / nu).exp_().sub_(1).mul_(nu).sqrt_().mul_((2 * math.pi * v).cos_())
    )


def grad(p):
    def log_posterior(params, c, x, y):
        f = forward(p.pairs(params[0].split(p.sizes)), x)
        return log_t3(params[0], c) - 0.5 * (y - f).square().sum()

    f = prepare(lambda *a: value_and_grad(log_posterior, *a))
    args = [T(p.theta)], T(p.c), T(p.x), T(p.y)
    report(PEER, "grad", p.shape, best(lambda: f(*args)), 6 * p.n * p.weights)
    value, g = f(*args)
    dump(PEER, "grad", p.shape, value, g[0])


def vb_step(p):
    q, c = [T(p.theta.copy()), T(p.rho.copy())], T(p.c)
    m, v = ([torch.zeros_like(a) for a in q] for _ in range(2))
    t, uniforms = torch.zeros(()), torch.empty(2, len(c))
    fused = None if COMPILE else torch.optim.Adam(q, LR, fused=True)

    def loss(q, eps, x, y):
        w = torch.addcmul(q[0], q[1].exp(), eps)
        f = forward(p.pairs(w.split(p.sizes)), x)
        return (
            0.5 * p.n / BATCH * (y - f).square().sum()
            + log_t3(eps, 1 / 3)
            - q[1].sum()
            - log_t3(w, c)
        )

    @prepare
    def step(x, y):
        value, g = value_and_grad(loss, q, bailey(3, uniforms), x, y)
        if fused:
            q[0].grad, q[1].grad = g
            fused.step()
            return value
        t.add_(1)
        rate = LR * (1 - 0.999**t).sqrt() / (1 - 0.9**t)
        for qi, mi, vi, gi in zip(q, m, v, g):
            qi.sub_(rate * mi.lerp_(gi, 0.1) / (vi.lerp_(gi * gi, 0.001).sqrt() + 1e-8))
        return value

    batches = [
        (T(p.x[i : i + BATCH].copy()), T(p.y[i : i + BATCH].copy()))
        for i in range(0, p.n - BATCH + 1, BATCH)
    ]

    def call():
        batches.append(batches.pop(0))
        uniforms.uniform_()
        return step(*batches[0])

    report(PEER, "vb_step", p.shape, best(call), 6 * BATCH * p.weights)
    assert call().isfinite()


@torch.no_grad()
def predict_rows(p, job, x):
    draws = [(T(w), T(b)) for w, b in p.draws(len(x))]
    count = len(draws[0][0])
    # As many draws per batched product as keep one layer's activations within 512 KiB.
    k = max(
        k for k in range(1, count + 1) if k == 1 or count % k == 0 and k * len(x) * p.width <= 2**17
    )
    if k == 1:
        chunks, f = (
            [[(w[i], b[i, 0]) for w, b in draws] for i in range(count)],
            prepare(lambda d: forward(d, x)),
        )
    else:
        chunks = [[(w[i : i + k], b[i : i + k]) for w, b in draws] for i in range(0, count, k)]
        f = prepare(lambda d: forward(d, x.expand(k, -1, -1), torch.baddbmm))
    seconds = best(lambda: [f(d) for d in chunks])
    report(PEER, f"{job}/{count}", p.shape, seconds, 2 * count * len(x) * p.weights)
    dump(PEER, job, p.shape, f(chunks[-1]).reshape(k, -1)[-1], count)


def predict(p):
    predict_rows(p, "predict", T(p.x))
    predict_rows(p, "predict_1row", T(p.x[:1]))


def sample(nu, size):
    f, uniforms = prepare(lambda u: bailey(nu, u)), torch.empty(2, size)
    report(PEER + "/bailey", f"t_sample_{nu}", size, best(lambda: f(uniforms.uniform_())))
    if not COMPILE:
        builtin = torch.distributions.StudentT(float(nu), validate_args=False)
        report(PEER + "/builtin", f"t_sample_{nu}", size, best(lambda: builtin.sample((size,))))


def elementwise(size):
    w, c = map(T, elementwise_inputs(size))

    @prepare
    def density(w, c):
        cw = c * w
        z = (cw * w).add_(1)
        return -2 * z.log().sum(), cw.div_(z).mul_(-4)

    report(PEER, "t_logp_grad", size, best(lambda: density(w, c)))
    for nu in (3, 4.5):
        sample(nu, size)


if __name__ == "__main__":
    main({"grad": grad, "vb_step": vb_step, "predict": predict, "elementwise": elementwise})
