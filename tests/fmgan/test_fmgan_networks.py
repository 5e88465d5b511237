"""The networks' rearranged arithmetic against the plain formulas."""

import jax
import numpy as np
import pytest

from fmgan_jax import paper
from fmgan_jax.discriminator import Discriminator
from fmgan_jax.generator import Generator
from fmgan_jax.settings import Settings

USERS, ITEMS, PADDED = 5, 13, 15


def filtered(signal, parameters, length):
    response = parameters["kernel"] @ np.array([1, 1j])
    return np.fft.irfft(np.fft.rfft(signal, length) * response, length)[:, : signal.shape[1]]


def randomised(module, *arguments):
    """Variables with no zeros in them, which could hide a missing term."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(module.init, jax.random.key(0), *arguments)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.5, leaf.shape).astype(np.float32), shapes)


@pytest.mark.parametrize("span", ["joint", "halves", None])
def test_generator_and_its_folded_form_follow_equations_5_to_8(span):
    options = {"filter_span": span} if span else {"filter": False}
    generator = Generator(Settings(user_embedding="id", filter_start="random", hidden=6, **options), USERS, ITEMS)
    user, condition = np.array([4, 0, 2]), np.random.default_rng(1).random((3, ITEMS), np.float32)
    variables = randomised(generator, user, condition, condition)
    first, rest = variables["params"]["input_layer"], variables["params"]["output_layers"]

    halves = [variables["params"]["user_vectors"][user] @ first["item_vectors"].T, condition]
    if span == "halves":
        halves = [
            filtered(halves[0], first["taste_filter"], PADDED),
            filtered(condition, first["condition_filter"], PADDED),
        ]
    preference = filtered(np.hstack(halves), first["joint_filter"], 2 * ITEMS) if span == "joint" else np.hstack(halves)
    hidden = preference @ np.vstack([first["taste_kernel"], first["condition_kernel"]]) + rest["first_bias"]
    expected = np.maximum(hidden, 0) @ rest["kernel"] + rest["bias"]

    @jax.jit
    def both_forms(variables, condition):
        folded = generator.apply(variables, method="fold")
        arguments = user, condition, condition
        last_hidden = generator.apply(variables, folded, *arguments, method="last_hidden")
        return generator.apply(variables, *arguments), last_hidden @ rest["kernel"] + rest["bias"]

    for logits in both_forms(variables, condition):
        np.testing.assert_allclose(logits, expected, atol=1e-4)


def test_the_papers_generator_follows_equations_5_to_8():
    generator = paper.Generator(Settings(hidden=6), USERS, ITEMS)
    user, condition = np.array([4, 0, 2]), np.random.default_rng(1).random((3, ITEMS), np.float32)
    order = np.random.default_rng(2).permutation(ITEMS)
    own = randomised(generator, user, condition, order)["params"]
    taste = own["user_vectors"]["embedding"][user] @ own["item_vectors"]["embedding"].T
    preference = np.hstack([taste[:, order], condition[:, order]])
    hidden = filtered(preference, own["filter"], 2 * ITEMS) @ own["layers_0"]["kernel"] + own["layers_0"]["bias"]
    expected = np.maximum(hidden, 0) @ own["output"]["kernel"] + own["output"]["bias"]
    np.testing.assert_allclose(generator.apply({"params": own}, user, condition, order), expected, atol=1e-4)


def test_discriminator_follows_equation_9_for_each_candidate():
    discriminator = Discriminator(4)
    condition, *candidates = np.random.default_rng(1).random((3, 2, ITEMS), np.float32)
    variables = randomised(discriminator, condition, condition)
    own = variables["params"]
    kernel = np.vstack([own["condition_kernel"], own["candidate_kernel"]])
    for candidate, logits in zip(candidates, discriminator.apply(variables, condition, *candidates), strict=True):
        hidden = np.maximum(np.hstack([condition, candidate]) @ kernel + own["bias"], 0)
        np.testing.assert_allclose(logits, (hidden @ own["output"]["kernel"] + own["output"]["bias"])[:, 0], atol=1e-5)


@pytest.mark.parametrize("depth", [2, 4])
def test_depth_counts_the_generators_dense_layers(depth):
    row = np.zeros((1, ITEMS), np.float32)
    variables = randomised(Generator(Settings(depth=depth, hidden=6), USERS, ITEMS), np.array([0]), row, row)
    assert sum(leaf.shape == (6, 6) for leaf in jax.tree.leaves(variables)) == depth - 2
