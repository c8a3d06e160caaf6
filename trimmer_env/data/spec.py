"""What kind of features a dataset holds, and whether a network was made for them."""

from dataclasses import dataclass, field

import numpy as np

RAW_NORM = 25.0  # the usual length of a raw ResNet row; unit rows are scaled to it
PROFILE_SIZE = 256
SAME_EXTRACTOR = 0.25  # correlation of two profiles; unrelated ones give 0 ± 0.06


@dataclass(frozen=True)
class FeatureSpec:
    width: int
    scale: float = 1.0
    """Rows are multiplied by this for the reward and the network."""
    extractor: str | None = None
    """The backbone that made the rows, where the file says."""
    profile: tuple[float, ...] = field(default=(), repr=False)
    """Mean of the first dimensions: a fingerprint of the extractor, since the field's files do not name it."""

    @property
    def unit_norm(self) -> bool:
        return self.scale != 1

    def __str__(self) -> str:
        return f"{self.width}-d {'unit-norm' if self.unit_norm else 'raw'} {self.extractor or 'unnamed'} features"

    def conflicts_with(self, other: "FeatureSpec") -> bool:
        if (self.width, self.scale) != (other.width, other.scale):
            return True
        if self.extractor and other.extractor:
            return self.extractor != other.extractor
        return bool(self.profile and other.profile) and not self.same_profile(other)

    def same_profile(self, other: "FeatureSpec") -> bool:
        comparable = len(self.profile) == len(other.profile) > 0
        return comparable and bool(np.corrcoef(self.profile, other.profile)[0, 1] > SAME_EXTRACTOR)


def feature_profile(means: np.ndarray, rms: float) -> tuple[float, ...]:
    """Empty where the dimensions are too few, or too alike, to tell extractors apart."""
    means = means[:PROFILE_SIZE]
    telling = len(means) == PROFILE_SIZE and means.std() > 0.15 * rms
    return tuple((means / rms).round(3).tolist()) if telling else ()
