"""Whether a folder of 0.1.0 or 0.2.0 holds a given run. Those releases recorded the options as they were typed."""

import dataclasses
import json
from typing import Any

from trimmer_agents.reinforce import default_config
from trimmer_agents.run import Run
from trimmer_env.data.dataset import open_dataset
from trimmer_pretrain.device import choose_compute

OMITTED_AT_ZERO = {"motion_steps": 0, "max_grad_norm": 0}


def is_released(stored: dict[str, Any]) -> bool:
    return "reinforce_defaults" in stored


def changed_since_release(stored: dict[str, Any], run: Run) -> list[str]:
    """The names of the settings that differ, or that the record is too coarse to vouch for."""
    stage1, stage2 = stored["stage1"], stored["stage2"]
    stored = stored | {
        "stage1": [stage1["architecture"], OMITTED_AT_ZERO | stage1["config"], stage1["orient"]],
        "stage2": stage2 | {"options": OMITTED_AT_ZERO | (stored["reinforce_defaults"] or {}) | stage2["options"]},
    }
    settings, defaults = run.settings, {}
    if "reinforce" in run.options.agent:
        defaults = dataclasses.asdict(default_config(settings.recipe, open_dataset(run.source).spec))
    wanted = {name: run.config[name] for name in ("data_checksum", "agent", "seed", "env", "folds")} | {
        "stage1": [vars(run.stage1.architecture), OMITTED_AT_ZERO | vars(run.stage1.config), run.stage1.orient],
        "stage2": {name: getattr(settings, name) for name in stage2}
        | {"options": OMITTED_AT_ZERO | defaults | dict(settings.options)},
    }
    changed = [name for name, value in json.loads(json.dumps(wanted)).items() if stored[name] != value]

    # They hashed one file of a plug-in, and ignored the Stage 1 options of a pretrained network.
    changed += [name for name in ("pretrained", "plugin_code") if stored[name] or run.config[name]]
    compute = run.stage1.compute
    devices = {record["device"].partition(":")[0] for record in run.finished().values()}
    if devices - {compute.kind} or choose_compute(compute.device, stage1["precision"]) != compute:
        changed.append("compute")
    return changed
