"""The rewards, one to a file, and their names."""

from trimmer_env.rewards.coverage import CoverageReward
from trimmer_env.rewards.dr_dsn import DrDsnReward
from trimmer_env.rewards.novelty import NoveltyReward
from trimmer_env.rewards.paper import PaperReward, PtrimReward, RepReward

REWARDS = {
    "paper": PaperReward,
    "ptrim": PtrimReward,
    "rep": RepReward,
    "dr-dsn": DrDsnReward,
    "novelty": NoveltyReward,
    "coverage": CoverageReward,
}
