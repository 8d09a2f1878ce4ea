"""Methods whose answers a test can work out for itself, and features that misbehave on cue."""

import os
import signal
import sys
import time
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from lookalike import Feature, LearnedFeature, Method

CUE_WIDTH = 33  # the misbehaving feature acts on pictures of this width


def quadrants(rgb):
    height, width, _ = rgb.shape
    halves = [(slice(0, side // 2 or 1), slice(side // 2, None)) for side in (height, width)]
    return np.array([rgb[y, x].mean(axis=(0, 1)) for y in halves[0] for x in halves[1]], np.float32).ravel()


@dataclass(frozen=True)
class CentredQuadrants(LearnedFeature):
    """Distances do not depend on the model, unless vectors from two models meet."""

    def fit(self, sample):
        vectors = sample.map(lambda image: quadrants(image.rgb))
        return {"mean": np.mean(vectors, axis=0), "count": np.array(len(vectors))}

    def extract(self, image):
        return quadrants(image.rgb) - self.model["mean"]


@dataclass(frozen=True)
class Learned(Method):
    name = "learned-probe"

    @property
    def features(self):
        return [CentredQuadrants()]


@dataclass(frozen=True)
class Misbehaving(Feature):
    how: str

    def extract(self, image):
        if self.how == "slow":
            time.sleep(0.05)
        if self.how == "imports":
            return np.array(["faiss" in sys.modules, "lmdb" in sys.modules], np.float32)
        if image.size[0] == CUE_WIDTH:
            if self.how == "crash":
                os.kill(os.getpid(), signal.SIGTERM)
            if self.how in ("hang", "crash"):
                time.sleep(600)
            if self.how == "nan":
                return np.full(12, np.nan, np.float32)
            raise ZeroDivisionError("on cue")
        return quadrants(image.rgb)


@dataclass(frozen=True)
class Faulty(Method):
    name = "faulty-probe"
    how: str = "raise"

    @property
    def features(self):
        return [Misbehaving(self.how)]


class Inline(Executor):
    """Runs work at once in this process, where a test can watch it."""

    def submit(self, function, *arguments):
        future = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


INLINE = {"executor": Inline(), "workers": 1}
