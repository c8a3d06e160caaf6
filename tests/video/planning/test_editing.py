"""Summaries are worth watching."""

import itertools

import media
import numpy as np
import pytest

from trimmer_env.summary import kts
from trimmer_video import summarize
from trimmer_video.analysis.analyser import SHOT_PENALTY
from trimmer_video.analysis.appeal import CARD, appeal
from trimmer_video.planning.fitting import fit
from trimmer_video.planning.pieces import Rows, choose_pieces
from trimmer_video.planning.scan import Scan


def card():
    picture = np.full((64, 96, 3), 240, np.uint8)
    picture[28:36, 20:76:3] = 0
    return picture


def rows(features, picks, worth):
    return Rows(features, picks, kts(features, SHOT_PENALTY), worth, np.ones(len(picks), bool))


def planned(features, worth, budget_s, fps=25):
    n = len(features)
    return choose_pieces(
        rows(features, np.arange(n) * fps, worth), np.arange(n * fps + 1) / fps, budget_s, min(2, budget_s)
    )


@pytest.mark.parametrize("seed", range(200))
def test_clips_fill_the_budget_and_never_flash(seed):
    rng = np.random.default_rng(seed)
    fps, shot_s = int(rng.choice([10, 25, 60])), rng.uniform(2.2, rng.choice([4, 10, 60]), rng.integers(2, 30))
    bounds = np.cumsum(np.round(shot_s * fps)).astype(int)
    n_frames, times = bounds[-1], np.arange(bounds[-1] + 1) / fps
    picks = np.arange(0, n_frames, fps)
    shot = np.searchsorted(bounds, picks, side="right")
    features = rng.normal(size=(len(bounds), 32))[shot] + rng.normal(0, 0.1, (len(picks), 32))
    worth, budget_s = rng.uniform(0.25, 1, len(bounds))[shot], times[-1] * rng.choice([0.05, 0.15, 0.5, 0.9])
    min_s, found = min(2, budget_s), Scan(np.isin(np.arange(n_frames), bounds), np.ones(n_frames, bool))
    rough = choose_pieces(rows(features, picks, worth), times, budget_s, min_s)
    clips = fit(rough, found, np.interp(np.arange(n_frames), picks, worth), times, budget_s, min_s)

    lengths = [(clip.end - clip.start) / fps for clip in clips]
    assert budget_s - 1 <= sum(lengths) <= budget_s + 1e-6
    assert min(lengths) >= min_s - 1 / fps or len(clips) == 1
    assert all(a.end < b.start for a, b in itertools.pairwise(clips))
    for clip in clips:
        inside = bounds[(bounds > clip.start) & (bounds < clip.end)]
        assert (np.minimum(inside - clip.start, clip.end - inside) >= 0.85 * fps).all()


def test_new_content_beats_a_repeat():
    features = np.eye(3)[np.repeat([0, 1, 0, 2], 4)]
    clips = planned(features, np.repeat([1.0, 0.3, 0.95, 0.7], 4), 4)
    assert {int(features[(clip.start + clip.end) // 50].argmax()) for clip in clips} == {0, 2}


def test_blank_frames_fades_and_cards_are_marked():
    footage = [media.scene(0, shift=shift) for shift in range(0, 12, 3)]
    pictures = [*footage, footage[-1] // 3, footage[0] * 0, card(), card()]
    assert (appeal(np.stack(pictures)) <= CARD).tolist() == [False] * 4 + [True] * 4


def test_cuts_land_on_shot_changes_and_junk_stays_out(settings):
    changes = [0, 3.24, 6.6, 10.12, 13.48, 16.84, 20.2, 23.72, 27]

    def picture(t):
        shot = np.searchsorted(changes, t + 1e-6) - 1
        return {0: card(), 3: card() * 0, 6: card()}.get(shot, media.scene(shot, shift=int(t * 4)))

    media.write("in.mp4", 27, picture=picture, options={"x264-params": "scenecut=0"})
    summary = summarize("in.mp4", "out.mp4", duration=16.7, **settings)
    edges = [edge for segment in summary.segments for edge in (segment.start, segment.end)]
    assert sum(any(abs(edge - change) < 1e-6 for change in changes) for edge in edges) >= len(edges) - 1, edges
    assert summary.kept_s > 16 and all(60 < media.pixels(frame).mean() < 170 for frame in media.frames("out.mp4"))
