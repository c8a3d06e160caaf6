"""Planning a summary: weigh the rows, choose pieces, then fit them to cuts and to the budget."""

import numpy as np

from trimmer_video.analysis.appeal import BLANK, CARD
from trimmer_video.analysis.record import Analysis
from trimmer_video.media.clock import Clip
from trimmer_video.planning.cut_list import CutList, summary_tag
from trimmer_video.planning.fitting import fit
from trimmer_video.planning.pieces import Rows, choose_pieces
from trimmer_video.planning.scan import scan
from trimmer_video.planning.wishes import Wishes

LEAST_WORTH = 0.25  # of the lowest score, where the highest is worth 1
ENOUGH_ROWS = 0.8  # of the budget: with this much ordinary footage, cards and blanks stay out
SURPLUSES = (1, 1.5, 2.5)  # times the budget: fades and stubs may cost the chosen pieces much of their length
FULL_ENOUGH = 0.92  # of the budget


def plan_cuts(analysis: Analysis, wishes: Wishes) -> CutList:
    clock = analysis.clock
    unplanned = CutList(
        source=analysis.source,
        duration=float(clock.player_times[-1, 1]),
        times=tuple(analysis.video.times.tolist()),
        scores=tuple(analysis.scores.tolist()),
        notes=analysis.notes,
        source_hash=analysis.source_hash,
        damaged=analysis.damaged,
        tag=planned_tag(analysis.key, wishes),
    )
    return unplanned.with_clips(clock, _choose_clips(analysis, wishes))


def planned_tag(analysis_key: str, wishes: Wishes) -> str:
    """It is known before any work, so that a folder's finished files can be skipped."""
    return summary_tag(analysis_key, wishes.identity)


def _choose_clips(analysis: Analysis, wishes: Wishes) -> list[Clip]:
    clock = analysis.clock
    budget_s = wishes.budget_s(clock.duration_s)
    if budget_s >= clock.duration_s:
        return [Clip(0, clock.n_frames)]
    min_clip_s = min(wishes.min_clip, budget_s)
    wanted = _wanted(analysis.appeal, budget_s / clock.duration_s)
    rows = Rows(analysis.video.features, analysis.picks, analysis.shots, _worth(analysis), wanted)
    worth_of_frames = np.interp(np.arange(clock.n_frames), rows.picks, rows.worth)

    def duration(clips: list[Clip]) -> float:
        return sum(map(clock.seconds, clips))

    attempts = []
    for surplus in SURPLUSES:
        rough = choose_pieces(rows, clock.times, surplus * budget_s, min_clip_s)
        found = scan(analysis, rough, shunned=rows.picks[~wanted])
        attempts.append(fit(rough, found, worth_of_frames, clock.times, budget_s, min_clip_s))
        if duration(attempts[-1]) >= FULL_ENOUGH * budget_s - 1 / clock.fps:
            break
    return max(reversed(attempts), key=duration)  # of equally long ones, the last


def _worth(analysis: Analysis) -> np.ndarray:
    scores = analysis.scores
    spread = max(np.ptp(scores), 1e-6)
    return (LEAST_WORTH + (1 - LEAST_WORTH) * (scores - scores.min()) / spread) * analysis.appeal


def _wanted(appeal: np.ndarray, share: float) -> np.ndarray:
    """The rows that a summary of this share may use: cards, then blanks, only if it cannot be filled without."""
    for worst_excluded in (CARD, BLANK):
        rows = appeal > worst_excluded
        if rows.mean() >= ENOUGH_ROWS * share:
            return rows
    return np.ones(len(appeal), bool)
