"""What releases 0.1.0 and 0.2.0 stored still opens. The values here are as they wrote them."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy
from editing import edit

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


def test_a_run_whose_record_cannot_vouch_for_it_is_kept_and_not_resumed(small, trimmer, refused):
    command = ("train", "--dataset", small, "--pretrain-epochs", 1, "--epochs", 1, "--fold", 0, "--out", "r")
    command += ("--options", "anchor=0", "max_grad_norm=0")
    trimmer(*command)
    record, results = Path("r/settings.json"), Path("r/results.json").read_text()
    record.write_text(json.dumps(json.loads(record.read_text()) | SETTINGS | {"plugin_code": ["0123"]}))
    assert "(plugin_code)" in refused(*command) and Path("r/results.json").read_text() == results


def as_released(path):
    """Leave a checkpoint with only what 0.2.0 stored."""
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    training = {name: value for name, value in json.loads(metadata["training"]).items() if name != "video_hashes"}
    del metadata["feature_identity"]
    safetensors.numpy.save_file(safetensors.numpy.load_file(path), path, metadata | {"training": json.dumps(training)})


def test_a_released_checkpoint_is_never_taken_for_held_out_nor_for_other_features(small, trimmer, refused):
    trimmer("pretrain", "--dataset", small, "--recipe", "plus", "--out", "p")
    as_released("p")
    command = ("train", "--dataset", small, "--recipe", "plus", "--pretrained", "p", "--epochs", 0, "--out")
    assert "trained on 5 of the test videos" in trimmer(*command, "same").err
    edit(small, "features", lambda rows: rows[::-1], ["video_1"])
    assert "does not record" in trimmer(*command, "changed").err
    assert not any(json.loads(Path(f"{out}/results.json").read_text())["held_out"] for out in ("same", "changed"))
    edit(small, "features", lambda rows: rows * 200)
    assert "other features" in refused(*command, "scaled")
    trimmer("pretrain", "--dataset", small, "--epochs", 0, "--out", "p")
