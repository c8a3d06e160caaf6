"""What release 0.1.0 stored still opens. The values here are as it wrote them."""

import json
from pathlib import Path

import numpy as np
from editing import edit

from trimmer_pretrain.recipes import Stage1Options

SETTINGS = {
    "format_version": 1,
    "agent": "reinforce",
    "seed": 0,
    "stage1": {
        "architecture": {"hidden": [1024, 512, 256], "members": 1, "novelty": False, "smooth": False},
        "config": {"epochs": 1, "lr": 1e-05, "weight_decay": 1e-05, "mask_ratio": [0.3, 0.3], "nu": 0.005},
        "orient": True,
        "device": "auto",
        "precision": "auto",
    },
    "pretrained": None,
    "stage2": {"recipe": "paper", "epochs": 1, "episodes": 5, "lr": None, "options": {}},
    "reinforce_defaults": {
        "epochs": 60,
        "episodes": 5,
        "lr": 1e-05,
        "weight_decay": 1e-05,
        "target_rate": 0.5,
        "rate_weight": 0.01,
        "baseline": "moving",
        "baseline_decay": 0.9,
        "anchor": 0.0,
    },
    "env": {"reward": "paper", "lam": 0.85, "delta": "video", "temperature": 1.0},
    "plugin_code": [],
}


def test_a_run_resumes_with_the_changelogs_options_and_is_never_mixed_with_other_defaults(small, trimmer, refused):
    edit(small, "features", lambda rows: rows / np.linalg.norm(rows, axis=1, keepdims=True))
    command = ("train", "--dataset", small, "--pretrain-epochs", 1, "--epochs", 1, "--out", "r")
    stage1, stage2 = ("--motion-steps", 0), ("--options", "anchor=0", "max_grad_norm=0")
    trimmer(*command, *stage1, *stage2, "--fold", 0)
    record = Path("r/settings.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | SETTINGS))

    assert "other settings (stage1)" in refused(*command, *stage2)
    assert "other settings (stage2)" in refused(*command, *stage1)
    assert "Keeping finished folds [0]" in trimmer(*command, *stage1, *stage2).out
    assert len(json.loads(Path("r/scores.json").read_text())) == 5


def test_stage_1_weights_keep_their_names():
    assert Stage1Options().stage1("tvsum", None).file_name("0", ["video_1"], 0) == "158d43e8c237abb1.safetensors"
