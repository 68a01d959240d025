"""A trainable floating-point version of the guide's network."""

from itertools import pairwise

import numpy as np

from gentle_rain.game.guide.estimates import DROPPED_BITS, POINT, Weights

HIDDEN_LAYER_SIZES = (64, 24)
BATCH_SIZE = 512


class Model:
    def __init__(self, sample: np.ndarray, rng: np.random.Generator) -> None:
        """Initialize random weights. The feature rows in `sample` set each input's scale."""
        self._rng = rng
        self._input_mean = sample.mean(0).astype(np.float32)
        self._input_scale = np.maximum(sample.std(0), 1).astype(np.float32)
        sizes = list(pairwise((sample.shape[1], *HIDDEN_LAYER_SIZES, 1)))
        self._weights = [rng.normal(0, size[0] ** -0.5, size).astype("f") for size in sizes]
        self._biases = [np.zeros(outputs, np.float32) for _, outputs in sizes]
        self._first_moments = [
            np.zeros_like(parameter) for parameter in self._weights + self._biases
        ]
        self._second_moments = [
            np.zeros_like(parameter) for parameter in self._weights + self._biases
        ]
        self._step_count = 0

    def predict_costs(self, features: np.ndarray) -> np.ndarray:
        # In slices that fit the processor's cache.
        slices = np.array_split(features, len(features) // 2048 + 1)
        return np.concatenate([self._compute_activations(rows)[-1][:, 0] for rows in slices])

    def fit_epoch(self, features: np.ndarray, costs: np.ndarray, learning_rate: float) -> None:
        """Run one epoch of least-squares training on `features` and `costs`, in random order."""
        order = self._rng.permutation(len(features))
        for batch in np.array_split(order, len(order) // BATCH_SIZE + 1):
            self._apply_gradients(
                self._compute_gradients(features[batch], costs[batch]), learning_rate
            )

    def export_weights(self) -> list[Weights]:
        """Return the layers as integers, with the input scaling folded into the first layer."""
        weights, biases = list(self._weights), list(self._biases)
        weights[0] = weights[0] / self._input_scale[:, None]
        biases[0] = biases[0] - self._input_mean @ weights[0]
        scales = [POINT] + [1 << DROPPED_BITS] * len(HIDDEN_LAYER_SIZES)
        return [
            np.vstack([weight * scale, bias * POINT]).round().astype(int).tolist()
            for weight, bias, scale in zip(weights, biases, scales, strict=True)
        ]

    def _compute_activations(self, features: np.ndarray) -> list[np.ndarray]:
        layers = [(features - self._input_mean) / self._input_scale]
        for weight, bias in zip(self._weights[:-1], self._biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weight + bias, 0))
        return [*layers, layers[-1] @ self._weights[-1] + self._biases[-1]]

    def _compute_gradients(self, features: np.ndarray, costs: np.ndarray) -> list[np.ndarray]:
        *inputs, output = self._compute_activations(features)
        error = (output - costs[:, None]) / len(costs)
        weight_gradients, bias_gradients = [], []
        for layer, weight in zip(reversed(inputs), reversed(self._weights), strict=True):
            weight_gradients.insert(0, layer.T @ error)
            bias_gradients.insert(0, error.sum(0))
            error = (error @ weight.T) * (layer > 0)
        return weight_gradients + bias_gradients

    def _apply_gradients(self, gradients: list[np.ndarray], learning_rate: float) -> None:
        """Apply one step of the Adam optimizer, with a small weight decay."""
        self._step_count += 1
        step = learning_rate * (1 - 0.999**self._step_count) ** 0.5 / (1 - 0.9**self._step_count)
        parameters = self._weights + self._biases
        for parameter, gradient, first_moment, second_moment in zip(
            parameters, gradients, self._first_moments, self._second_moments, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.001 * (gradient * gradient - second_moment)
            parameter -= step * first_moment / (np.sqrt(second_moment) + 1e-8)
        for weight in self._weights:
            weight *= 1 - 0.02 * learning_rate
