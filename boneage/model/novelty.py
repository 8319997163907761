"""How unlike the training hands an image is: a Mahalanobis distance in the age network's features."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_COMPONENTS = 96


@dataclass(frozen=True)
class Novelty:
    """A Gaussian with a few principal components and one variance for all other directions."""

    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    components: NDArray[np.float32]
    variances: NDArray[np.float32]

    @classmethod
    def fit(cls, features: NDArray[np.float32]) -> Self:
        mean, deviations = features.mean(0), features.std(0)
        scale = deviations + 0.1 * deviations.mean() + 1e-6
        _, singular, directions = np.linalg.svd((features - mean) / scale, full_matrices=False)
        kept = max(min(_COMPONENTS, len(features) // 4, len(mean) // 4), 1)
        variances = singular**2 / len(features) + 1e-6
        rest = variances[kept:].sum() / (len(mean) - kept)
        return cls(mean, scale, directions[:kept], np.append(variances[:kept], rest))

    def __call__(self, features: NDArray[np.float32]) -> float:
        """About 1 for a typical hand."""
        centred = (features - self.mean) / self.scale
        along = np.einsum("ij,j->i", self.components, centred) ** 2
        distance = (along / self.variances[:-1]).sum() + ((centred**2).sum() - along.sum()) / self.variances[-1]
        return float(np.sqrt(max(distance, 0) / len(centred)))

    def to_bytes(self) -> bytes:
        stored = io.BytesIO()
        np.savez(stored, **asdict(self))
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))
