"""What kind of features a dataset holds, and whether a network was made for them."""

from dataclasses import dataclass, field

import numpy as np

from trimmer_env.support.errors import require

RAW_NORM = 25.0  # the usual length of a raw ResNet row; unit rows are scaled to it
UNIT_NORM_ERROR = 0.02  # rows whose length is this close to 1 were normalised, and then rounded
PROFILE_SIZE = 256
TELLING_SPREAD = 0.15  # of the dimensions' means, as a share of the RMS: with less, a profile is mostly noise
SAME_EXTRACTOR = 0.25  # correlation of two profiles; unrelated ones give 0 ± 0.06
SAME_SIZE = 2.5  # ratio of two RMS values; one extractor's videos of TVSum and SumMe differ by up to 1.8


@dataclass(frozen=True)
class FeatureSpec:
    width: int
    scale: float = 1.0
    """Rows are multiplied by this for the reward and the network."""
    extractor: str | None = None
    """The backbone that made the rows, where the file says."""
    profile: tuple[float, ...] = field(default=(), repr=False)
    """Mean of the first dimensions: a fingerprint of the extractor, since the field's files do not name it."""
    rms: float | None = field(default=None, repr=False)
    """The root mean square of the stored values. Checkpoints of 0.2.0 lack it."""
    weights: str | None = field(default=None, repr=False)
    """The hash of the backbone's weights, where the file says."""

    @property
    def unit_norm(self) -> bool:
        return self.scale != 1

    def __str__(self) -> str:
        return f"{self.width}-d {'unit-norm' if self.unit_norm else 'raw'} {self.extractor or 'unnamed'} features"

    def difference(self, other: FeatureSpec) -> str | None:
        """In words, what shows that `other` is another kind of features; None if nothing does."""
        named = self.extractor and other.extractor
        if (self.width, self.scale) != (other.width, other.scale) or (named and self.extractor != other.extractor):
            return f"it takes {self}, and these are {other}"
        if self.weights and other.weights and self.weights != other.weights:
            return f"its backbone's weights have the hash {self.weights:.8}, and these {other.weights:.8}"
        if self.rms and other.rms and not 1 / SAME_SIZE <= self.rms / other.rms <= SAME_SIZE:
            return f"its values had a root mean square of {self.rms:.3g}, and these have {other.rms:.3g}"
        if not named and self.profile and other.profile and not self.same_profile(other):
            return f"both are {self.width}-d, but the mean activations of their dimensions are unrelated"
        return None

    def same_profile(self, other: FeatureSpec) -> bool:
        comparable = len(self.profile) == len(other.profile) > 0
        return comparable and bool(np.corrcoef(self.profile, other.profile)[0, 1] > SAME_EXTRACTOR)


class FeatureSurvey:
    """Gathers the `FeatureSpec` of a dataset, one video at a time, and refuses videos that do not go together."""

    def __init__(self, dataset_name: str) -> None:
        self.low = self.high = 0.0
        self._name, self._n_rows, self._squares = dataset_name, 0, 0.0
        self._sums: np.ndarray | float = 0.0
        self._key_by_width: dict[int, str] = {}
        self._key_by_unit_norm: dict[bool, str] = {}

    def add(self, key: str, rows: np.ndarray) -> None:
        widths = self._key_by_width
        widths.setdefault(rows.shape[1], key)
        require(len(widths) == 1, f"{self._name} mixes feature widths {widths}; use one extractor.")
        norms = np.sqrt(np.einsum("nd,nd->n", rows, rows))
        require(np.isfinite(norms).all(), f"{key}: the features overflow float32; rescale them.")
        if norms.any():
            is_unit_norm = bool(np.abs(norms[norms > 0] - 1).max() < UNIT_NORM_ERROR)
            self._key_by_unit_norm.setdefault(is_unit_norm, key)
        self._n_rows += len(rows)
        self._sums += rows.sum(0, dtype=np.float64)
        self._squares += float(np.square(norms, dtype=float).sum())
        self.low, self.high = min(self.low, float(rows.min())), max(self.high, float(rows.max()))

    def spec(self, extractor: str | None, weights: str | None) -> FeatureSpec:
        kinds = self._key_by_unit_norm
        require(
            len(kinds) < 2,
            f"{self._name} mixes unit-norm rows ({kinds.get(True)}) with raw ones ({kinds.get(False)}); "
            "normalise all videos or none.",
        )
        (width,) = self._key_by_width
        rms = (self._squares / self._n_rows / width) ** 0.5
        profile = feature_profile(np.asarray(self._sums) / self._n_rows, rms)
        return FeatureSpec(width, RAW_NORM if True in kinds else 1.0, extractor, profile, rms, weights)


def feature_profile(means: np.ndarray, rms: float) -> tuple[float, ...]:
    """Empty where the dimensions are too few, or too alike, to tell extractors apart."""
    means = means[:PROFILE_SIZE]
    telling = len(means) == PROFILE_SIZE and means.std() > TELLING_SPREAD * rms
    return tuple((means / rms).round(3).tolist()) if telling else ()
