"""How a file is to be analysed, as a user gives it."""

from dataclasses import dataclass
from pathlib import Path

from trimmer_pretrain.metadata import network_file
from trimmer_video.analysis.shipped import SHIPPED_MODEL


@dataclass(frozen=True, kw_only=True)
class AnalysisSettings:
    model: Path | None = None
    """A checkpoint from `trimmer train`. Default: the shipped one."""
    agent: str | None = None
    """The module:Class that saved the model, if that is an .agent file."""
    backbone: str | None = None
    """The timm model behind the checkpoint's features, where the checkpoint does not say."""
    backbone_dir: Path | None = None
    """A folder with the backbone's config.json and model.safetensors. Default: download it once."""
    exact: bool = False
    """Run the backbone in fp32 on every sampled frame. Slower on a CPU."""
    device: str = "auto"
    """auto (CUDA, then MPS, then the CPU), cpu, cuda, cuda:N or mps."""
    cache: bool = True
    """Keep the analysis under $TRIMMER_CACHE, so that another summary of the file is quick."""

    @property
    def model_file(self) -> Path:
        return Path(self.model or SHIPPED_MODEL)

    @property
    def checkpoint(self) -> Path:
        """It says which features the model takes."""
        return network_file(self.model_file, self.agent)
