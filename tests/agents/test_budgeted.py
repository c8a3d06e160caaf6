import json
from pathlib import Path

import numpy as np
import planted
import pytest
import torch
from editing import edit, read

from trimmer_agents.budgeted import at_rate
from trimmer_agents.protocol import load_agent
from trimmer_agents.sb3_tickets import Tickets
from trimmer_agents.settings import AgentSettings
from trimmer_env.data.dataset import open_dataset
from trimmer_pretrain.checkpoint import load_checkpoint


@pytest.mark.parametrize(("n", "spread"), [(3, 1), (40, 0), (300, 1), (300, 30)])
def test_a_draw_fills_the_budget_on_average(n, spread):
    logits = spread * torch.randn(n, generator=torch.Generator().manual_seed(n)) + 7
    assert at_rate(logits, 0.15).sigmoid().sum().item() == pytest.approx(max(0.15 * n, 1), rel=0.01)


def test_the_gradient_goes_through_the_shift():
    logits = torch.randn(12, generator=torch.Generator().manual_seed(0), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda values: at_rate(values, 0.3), logits)


@pytest.mark.parametrize("name", ["reinforce", "a2c", "ppo"])
def test_learns_a_planted_task_under_a_budget(name):
    def share_right(agent):
        unseen = np.random.default_rng(1).normal(size=(300, 3))
        return (unseen[np.argsort(agent.score(unseen))[-75:], 0] < 0).mean()

    def earned(rows, selected):
        return (rows[selected, 0] < 0).sum() / 4

    agents = [load_agent(name)(planted.scorer(), seed) for seed in (0, 1)]
    assert share_right(agents[0]) < 0.5
    for agent in agents:
        agent.configure(AgentSettings(epochs=40, episodes=5, lr=0.02))
        agent.learn(planted.task(budget=0.25, pad=False, reward=earned))
    assert np.mean([share_right(agent) for agent in agents]) > 0.75


def test_a_ticket_stands_for_its_rows_until_enough_other_videos_have_passed():
    env, dataset = Tickets(planted.task(), kept=3), open_dataset("planted.h5")
    served = []
    for key in np.random.default_rng(0).choice(dataset.keys, 30):
        served.append((key, int(env.reset(options={"video": key})[0]["ticket"][0])))
        assert all(np.array_equal(env.rows[ticket], dataset.features(each)) for each, ticket in served[-3:])


def test_the_budget_recipe_reads_every_stream_and_its_checkpoint_is_evaluated_again(small, trimmer, refused):
    for key, rows in read(small, "features").items():
        edit(small, "streams/flow", lambda _, rows=rows: rows[:, :5] * 100, [key])
    trimmer("train", "--dataset", small, "--recipe", "budget", "--pretrain-epochs", 1, "--epochs", 1, "--out", "r")
    scorer, results = load_checkpoint("r/fold_0.safetensors").scorer, json.loads(Path("r/results.json").read_text())
    assert scorer.spec.width == 21 and scorer.activation_weight != 0 and results["config"]["env"]["budget"] == 0.15
    again = json.loads(trimmer("evaluate", "--dataset", small, "--model", "r", "--json").out)
    assert again["tau"] == pytest.approx(results["tau"]) and again["held_out"]
    edit(small, "streams/flow", lambda _: None)
    assert "no stream flow" in refused("evaluate", "--dataset", small, "--model", "r")
