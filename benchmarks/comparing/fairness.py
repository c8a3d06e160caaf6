"""Whether methods can be compared at all, and what differs between them besides the method."""

from collections.abc import Callable, Hashable, Sequence

from trimmer_benchmarks.comparing.methods import Method
from trimmer_benchmarks.comparing.result import Result, Training
from trimmer_env.support.errors import require


def check_comparable(methods: Sequence[Method]) -> None:
    first, *others = [result for method in methods for result in method.results]
    frames = dict(first.judging.frames)
    for other in others:
        ours, theirs = first.judging, other.judging
        require(
            ours.protocol == theirs.protocol,
            f"{first.path} is on {ours.dataset} by the protocol {ours.protocol}, and {other.path} on {theirs.dataset} "
            f"by {theirs.protocol}; compare runs on one dataset, or judge both again with --dataset.",
        )
        for key, n_frames in theirs.frames.items():
            require(
                abs(frames.setdefault(key, n_frames) - n_frames) <= 1,
                f"{key} of {other.path} ({theirs.dataset}) is another video than in the runs before it; "
                "compare runs on one dataset.",
            )


def have_one_reward(methods: Sequence[Method]) -> bool:
    """Whether all are runs, and a reward means the same in each."""
    trainings = [result.training for method in methods for result in method.results]
    tasks = {training and repr(sorted(training.env.items())) for training in trainings}
    return len(tasks) == 1 and None not in tasks


def differences(methods: Sequence[Method], n_shared: int) -> list[str]:
    """Notes, in whole sentences."""
    notes = [f"{method.name}: {note}" for method in methods for result in method.results for note in result.notes]
    if any(len(method.keys) > n_shared for method in methods):
        counts = ", ".join(f"{method.name} {len(method.keys)}" for method in methods)
        notes.append(f"The test videos differ ({counts}); every figure is over the {n_shared} that all have.")
    notes += _on_folds(methods)

    kinds: dict[str, int] = {}  # features are told apart by a number: their digest would say nothing

    def features(result: Result, training: Training) -> str:
        return f"{result.judging.dataset}, feature set {kinds.setdefault(training.features, len(kinds) + 1)}"

    notes += _on("The data differ", methods, features, lambda _, training: training.features)
    notes += _on("The shots differ", methods, lambda result, _: result.judging.shots)
    notes += _on("The summaries' budgets differ", methods, lambda _, training: _share(training))
    notes += _on("The training budgets differ", methods, lambda _, training: _effort(training))
    runs = [method for method in methods if method.trainings]
    if runs and not have_one_reward(runs):
        rewards = "; ".join(f"{method.name}: {method.trainings[0].env['reward']}" for method in runs)
        notes.append(f"The rewards or their settings differ ({rewards}), so the reward is not compared.")

    for method in methods:
        if len({training.settings for training in method.trainings}) > 1:
            notes.append(f"The runs of {method.name} differ in more than their seeds.")
        if any(set(result.videos) != method.keys for result in method.results):
            notes.append(f"The seeds of {method.name} did not all test the same videos.")
        if not all(training.held_out for training in method.trainings):
            notes.append(f"{method.name} was trained on videos that it is tested on, so it is not held out.")
    single = ", ".join(method.name for method in methods if len(method.results) == 1)
    if single:
        notes.append(f"One seed cannot show how seeds differ, so intervals are over videos alone for: {single}.")
    return list(dict.fromkeys(notes))


def _on_folds(methods: Sequence[Method]) -> list[str]:
    reference, *others = methods
    notes = []
    for method in others:
        ours, theirs = ({result.folds for result in each.results if result.folds} for each in (method, reference))
        if method.seeds and reference.seeds and method.seeds != reference.seeds:
            what = "seeds" if ours == theirs else "seeds and folds"
            notes.append(
                f"The {what} differ ({reference.name}: {reference.seeds}; {method.name}: {method.seeds}), "
                "so these two are paired by video alone."
            )
        elif ours and theirs and ours != theirs:
            notes.append(f"The folds differ between {reference.name} and {method.name}.")
    return notes


def _on(
    opening: str,
    methods: Sequence[Method],
    describe: Callable[[Result, Training], str],
    identify: Callable[[Result, Training], Hashable] | None = None,
) -> list[str]:
    """A note if the runs are not all alike in this."""
    runs = [(method.name, each, each.training) for method in methods for each in method.results if each.training]
    if len({(identify or describe)(result, training) for _, result, training in runs}) < 2:
        return []
    listed = dict.fromkeys(f"{name}: {describe(result, training)}" for name, result, training in runs)
    return [f"{opening} ({'; '.join(listed)})."]


def _share(training: Training) -> str:
    budget = training.env.get("budget")
    return "none" if budget is None else f"{100 * budget:g}%"


def _effort(training: Training) -> str:
    stage1 = "no Stage 1" if training.stage1_epochs is None else f"{training.stage1_epochs} epochs of Stage 1"
    return f"{training.episodes:,} episodes a fold, {stage1}"
