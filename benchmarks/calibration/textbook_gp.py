"""A multistart GP as a method author would first write it, sharing no code with the package.

Its plain random starts make reseeding noisier, and a shorter search more harmful, than `GP`'s.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize


class TextbookGP:
    def __init__(self, random_state, starts=5, max_iterations=100, isotropic=False, nugget=1e-8):
        self.seed, self.starts, self.max_iterations = random_state, starts, max_iterations
        self.isotropic, self.nugget = isotropic, nugget

    def fit(self, x, y):
        self.x, self.y = x, y
        squares = self.squared_distances(x)
        count = squares.shape[-1]
        starts = np.random.default_rng(self.seed).uniform(-3, 4, (self.starts, count))
        settings = {"bounds": [(-12, 8)] * count, "options": {"maxiter": self.max_iterations}}
        ends = [minimize(self.deviance, start, squares, jac=True, **settings) for start in starts]
        self.deviance(min(ends, key=lambda end: end.fun).x, squares)
        return self

    def predict(self, x, return_std=False):
        cross = np.exp(-self.squared_distances(x) @ self.theta)
        unexplained = 1 + self.nugget - (cross * cho_solve(self.root, cross.T).T).sum(axis=1)
        mean, sd = cross @ self.weights, np.sqrt(self.variance * np.maximum(unexplained, 0))
        return (mean, sd) if return_std else mean

    def squared_distances(self, x):
        squares = (x[:, None] - self.x) ** 2
        return squares.sum(axis=-1, keepdims=True) if self.isotropic else squares

    def deviance(self, log_theta, squares):
        """Condition on the runs, and return the profile deviance with its gradient."""
        n, self.theta = len(self.y), np.exp(log_theta)
        correlation = np.exp(-squares @ self.theta)
        self.root = cho_factor(correlation + self.nugget * np.eye(n), check_finite=False)
        inverse = cho_solve(self.root, np.eye(n), check_finite=False)
        self.weights = inverse @ self.y
        self.variance = self.y @ self.weights / n
        slope = (np.outer(self.weights, self.weights) / self.variance - inverse) * correlation
        value = n * np.log(self.variance) + 2 * np.log(self.root[0].diagonal()).sum()
        return value, self.theta * (slope.ravel() @ squares.reshape(n * n, -1))
