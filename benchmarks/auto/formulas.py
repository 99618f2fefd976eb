"""Textbook formulas of engineering and science that are not in the library.

Each argument's default is its range. Every other one was used in developing `AutoGP`.
"""

import inspect

import numpy as np
from scipy.special import erfc, ndtr

import pytest_vlse as vlse


def pipe_friction(speed=(0.5, 5), bore=(0.02, 0.3), rough=(1e-6, 1e-3), viscosity=(4e-7, 2e-6)):
    friction = 0.25 / np.log10(rough / bore / 3.7 + 5.74 / (speed * bore / viscosity) ** 0.9) ** 2
    return friction * speed**2 / bore


def fin_heat(h=(10, 200), k=(20, 400), length=(0.01, 0.2), bore=(0.002, 0.02), excess=(20, 100)):
    return np.sqrt(h * k * bore**3) * excess * np.tanh(length * np.sqrt(4 * h / k / bore))


def resonance(mass=(1, 2), stiffness=(80, 160), damping=(2, 6), frequency=(4, 14)):
    return 1 / np.hypot(stiffness - mass * frequency**2, damping * frequency)


def call_option(spot=(70, 130), strike=(80, 120), rate=(0, 0.08), sigma=(0.1, 0.5), t=(0.1, 2)):
    spread = sigma * np.sqrt(t)
    z = (np.log(spot / strike) + rate * t) / spread + spread / 2
    return spot * ndtr(z) - strike * np.exp(-rate * t) * ndtr(z - spread)


def heat_exchanger(u=(200, 900), area=(2, 12), hot=(800, 4e3), cold=(800, 4e3), gap=(30, 90)):
    least, ratio = np.minimum(hot, cold), np.minimum(hot / cold, cold / hot)
    fall = np.exp(-u * area / least * (1 - ratio))
    return least * gap * (1 - fall) / (1 - ratio * fall)


def reactor(t=(300, 400), energy=(4e4, 5e4), factor=(1e5, 1e6), time=(1, 30), feed=(0.5, 2)):
    return feed / (1 + time * factor * np.exp(-energy / 8.314 / t))


def plume(q=(1, 5), wind=(1, 8), x=(400, 3000), y=(-100, 100), height=(10, 50), mixing=(0.7, 1.4)):
    across, up = 0.11 * mixing * x / np.sqrt(1 + x / 1e4), 0.06 * mixing * x**0.9
    return q / (wind * across * up) * np.exp(-((y / across) ** 2 + (height / up) ** 2) / 2)


def projectile(speed=(10, 50), angle=(0.1, 1.4), height=(0, 30)):
    up = speed * np.sin(angle)
    return speed * np.cos(angle) * (up + np.sqrt(up**2 + 19.62 * height)) / 9.81


def shaft_stress(moment=(-500, 900), torque=(100, 800), pull=(0, 4e4), bore=(0.03, 0.06)):
    normal = 32 * abs(moment) / bore**3 + 4 * pull / bore**2
    return np.sqrt(normal**2 + 3 * (16 * torque / bore**3) ** 2)


def river_level(flow=(500, 3000), k=(15, 50), low=(49, 51), high=(54, 56), width=(295, 305)):
    return low + (flow / (width * k * np.sqrt((high - low) / 5000))) ** 0.6


def step_response(damping=(0.1, 0.8), frequency=(1, 3), time=(0.5, 4)):
    root = np.sqrt(1 - damping**2)
    wave = np.sin(root * frequency * time + np.arccos(damping))
    return 1 - np.exp(-damping * frequency * time) * wave / root


def solute_front(x=(5, 30), speed=(0.5, 1.5), spreading=(0.5, 3), time=(10, 30), delay=(1, 2)):
    return erfc((delay * x - speed * time) / np.sqrt(4 * spreading * delay * time))


def aircraft_range(
    speed=(180, 250),
    fuel=(5e3, 2e4),
    empty=(3e4, 5e4),
    area=(100, 150),
    aspect=(7, 11),
    drag=(0.015, 0.03),
    density=(0.35, 0.6),
    thirst=(1.4e-4, 2e-4),
):
    lift = 19.62 * (empty + fuel / 2) / (density * speed**2 * area)
    return speed / thirst * lift / (drag + lift**2 / (2.5 * aspect)) * np.log1p(fuel / empty)


def bearing_capacity(
    cohesion=(0, 40), angle=(0.35, 0.7), weight=(15, 21), depth=(0.5, 3), width=(1, 4), b=(4, 10)
):
    factor = np.exp(np.pi * np.tan(angle)) * np.tan(np.pi / 4 + angle / 2) ** 2
    below = weight * width * (factor + 1) * np.tan(angle) * (1 - 0.4 * width / b)
    return cohesion * (factor - 1) / np.tan(angle) + weight * depth * factor + below


def drug_level(dose=(50, 200), uptake=(0.8, 3), clearing=(1, 8), volume=(20, 60), time=(0.3, 12)):
    loss = clearing / volume
    return (
        dose / volume * uptake / (uptake - loss) * (np.exp(-loss * time) - np.exp(-uptake * time))
    )


def column_strength(length=(1, 6), radius=(0.02, 0.06), e=(7e10, 2e11), strength=(2e8, 5e8)):
    buckling = (np.pi * radius / 2 / length) ** 2 * e
    stress = np.where(buckling < strength / 2, buckling, strength - strength**2 / 4 / buckling)
    return stress * radius**2


def gas_turbine(
    ratio=(5, 30), hot=(1200, 1700), cold=(260, 310), a=(0.8, 0.92), b=(0.82, 0.94), g=(1.33, 1.4)
):
    rise = ratio ** (1 - 1 / g)
    work = cold * (rise - 1) / a
    return (b * hot * (1 - 1 / rise) - work) / (hot - cold - work)


def slider_crank(angle=(0, 6.28), crank=(0.03, 0.06), rod=(0.12, 0.25), speed=(100, 300)):
    return crank * speed**2 * (np.cos(angle) + crank / rod * np.cos(2 * angle))


def wall_loss(
    inside=(5, 12),
    outside=(10, 40),
    brick=(0.1, 0.3),
    k=(0.5, 1.2),
    foam=(0.01, 0.15),
    k_foam=(0.02, 0.05),
    glazed=(0.05, 0.4),
    glass=(1, 3),
    gap=(5, 35),
):
    resistance = 1 / inside + 1 / outside + brick / k + foam / k_foam
    return gap * ((1 - glazed) / resistance + glazed * glass)


def slope_safety(
    cohesion=(2, 25), angle=(0.4, 0.7), slope=(0.3, 0.8), depth=(1, 6), weight=(17, 22), wet=(0, 1)
):
    grip = cohesion + (weight - 9.81 * wet) * depth * np.cos(slope) ** 2 * np.tan(angle)
    return grip / (weight * depth * np.sin(slope) * np.cos(slope))


def _as_function(formula):
    bounds = [each.default for each in inspect.signature(formula).parameters.values()]
    return vlse.Function(formula.__name__, lambda x: formula(*x.T), *np.transpose(bounds))


_ALL = [
    _as_function(each)
    for name, each in list(globals().items())
    if inspect.isfunction(each) and each.__module__ == __name__ and not name.startswith("_")
]
DEVELOPMENT, HELD_OUT = _ALL[::2], _ALL[1::2]
