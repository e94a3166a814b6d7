"""The two papers' likelihoods in JAX, tuned as a careful user would tune them, to time the engine against.

It is compiled, works in float64 and builds the grid's tables of play and payoff once. The law of motion is
one matrix product, and sessions are mapped one by one, which keeps them in cache and beats vmap and scan.

    f = value_and_grad(2002, payoffs, counts, nash)
    loglik, gradient = jax.block_until_ready(f(params))

The year is 2001 or 2002. payoffs[session, run, J, J] are on the working scale, nash[session, run, J] is the
Nash prior, and counts[session, run, period, J] are the choices of each action. params maps names to values.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
NU = np.array([5 / 4**j for j in range(6)] + [0.0])
THETA = np.arange(7) / 6


def _forecasts(theta, shares):
    def step(q, p):
        return (1 - theta) * q + theta * p, q

    by_period = jnp.moveaxis(shares, 2, 0)
    _, q = jax.lax.scan(step, jnp.full_like(by_period[0], 1 / shares.shape[-1]), by_period)
    return jnp.moveaxis(q, 0, 2)


def _evidence(q, payoffs, nash, with_herd):
    level1 = jnp.einsum("srij,srtj->srti", payoffs, q)
    best = level1 >= level1.max(-1, keepdims=True) - 1e-7
    level2 = jnp.einsum("srij,srtj->srti", payoffs, best / best.sum(-1, keepdims=True))
    level3 = jnp.broadcast_to(jnp.einsum("srij,srj->sri", payoffs, nash)[:, :, None], q.shape)
    herd = [jnp.where(q > 0, jnp.log(jnp.where(q > 0, q, 1)), -1e30)] if with_herd else []
    return jnp.stack([*herd, level1, level2, level3], -1)


def _grid_number(nu):
    high = 1 + jnp.log(5 / jnp.maximum(nu, NU[5])) / np.log(4)
    return jnp.where(nu >= NU[5], high, 7 - (jnp.maximum(nu, 1e-300) / NU[5]) ** (1 / np.log(4)))


def _lags(beta0, tau, runs, periods):
    """Row t holds the weights of the first log-propensities and of each period's reinforcement."""
    basis = jnp.eye(1 + runs * periods)
    row, rows = basis[0], []
    for t in range(runs * periods):
        if t and t % periods == 0:
            row = (1 - tau) * basis[0] + tau * row
        rows.append(row)
        row = beta0 * row + basis[1 + t]
    return jnp.stack(rows)


def value_and_grad(year, payoffs, counts, nash):
    sessions, runs, periods, actions = counts.shape
    names = ["nu0", "nu1", "nu2", "nu3"][year == 2002 :]
    shares = jnp.asarray(counts / counts.sum(-1, keepdims=True))

    def flat(a):
        return a.reshape(sessions, runs * periods, *a.shape[3:])

    weights = np.array(list(itertools.product(NU, repeat=len(names)))).T
    numbers = 1.0 + np.array(list(itertools.product(range(7), repeat=len(names) + 1)))
    herds = jnp.stack([_forecasts(theta, shares) for theta in THETA], -1)
    logits = [_evidence(herds[..., k], payoffs, nash, year == 2001) @ weights for k in range(7)]
    choice = flat(jax.nn.softmax(jnp.concatenate(logits, -1), -2))
    earned = flat(jnp.einsum("srij,srtj->srti", payoffs, shares))
    tables = choice, jnp.einsum("stjr,stj->str", choice, earned)

    def loglik(b, tables):
        nu = jnp.stack([b[name] for name in names])
        q = _forecasts(b["theta"], shares)
        extra = jax.nn.softmax(_evidence(q, payoffs, nash, year == 2001) @ nu, -1)[..., None]
        centre = jnp.append(1 + 6 * b["theta"], _grid_number(nu))
        grid_start = -0.5 * ((numbers - centre) ** 2).sum(1) / b["sigma"] ** 2
        extra_start, gain = jnp.zeros(1), (1 - b["beta0"]) * b["beta1"]
        if year == 2002:
            mass = 1 - b["delta_herd"] - b["epsilon"]
            shift = jnp.log(mass) - jax.nn.logsumexp(jnp.append(grid_start, 0))
            near = -18 * (jnp.append(THETA, b["theta"]) - b["theta"]) ** 2 / b["sigma"] ** 2
            herd_start = jax.nn.log_softmax(near) + jnp.log(b["delta_herd"])
            extra_start = jnp.hstack([shift, herd_start, jnp.log(b["epsilon"])])
            tremble = jnp.full_like(extra, 1 / actions)
            extra = jnp.concatenate([extra, herds, q[..., None], tremble], -1)
            grid_start, gain = grid_start + shift, b["beta1"]
        lags = _lags(b["beta0"], b["tau"], runs, periods)

        def propensities(start, reinforcement):
            return lags[:, :1] * start + (gain * lags[:, 1:]) @ reinforcement

        def session(args):
            choice, reinforcement, extra, earned, n = args
            w = propensities(grid_start, reinforcement)
            v = propensities(extra_start, jnp.einsum("tjr,tj->tr", extra, earned))
            top = jax.lax.stop_gradient(jnp.maximum(w.max(1), v.max(1)))[:, None]
            p = (choice * jnp.exp(w - top)[:, None]).sum(-1)
            p += (extra * jnp.exp(v - top)[:, None]).sum(-1)
            return (n * jnp.log(p / p.sum(1, keepdims=True))).sum()

        return jax.lax.map(session, (*tables, flat(extra), earned, flat(counts * 1.0))).sum()

    compiled = jax.jit(jax.value_and_grad(loglik))
    return lambda params: compiled({k: float(v) for k, v in params.items()}, tables)
