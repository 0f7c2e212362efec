"""How large the networks are and how long training may take."""

from typing import Literal

from shared.modelling.recipes import Frozen, Recipe

BudgetName = Literal["quick", "default", "paper"]

# A worker has one core. And glibc would hand each batch's arrays back to the system, which costs a quarter
# of the training time in page faults.
WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**24),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


class Settings(Frozen):
    """What a search tunes. A graph network has one width."""

    widths: tuple[int, ...]
    learning_rate: float
    weight_decay: float = 1e-6
    graph_layers: int = 2
    heads: int = 4
    hidden: int = 64  # the width of the head
    noise: float = 0.6  # added to slow inputs in training
    dropout: float = 0.2


class Schedule(Frozen):
    epochs: int
    examples_per_epoch: int  # counted in station-origins
    batch: int
    patience: int | None  # None trains to the end, and keeps the last epoch rather than the best
    anneal: bool = True
    trees: float = 1.0  # the share of a tree model's full size


class BlendBudget(Frozen):
    """For `auto`. Its `informed` networks read weather forecasts and declared inputs."""

    examples: int = 300_000
    schedule: Schedule = Schedule(epochs=30, examples_per_epoch=20_000, batch=128, patience=None, trees=0.3)
    days_per_epoch: int = 35
    fewest_epochs: int = 5
    seeds: int = 3
    informed_seeds: int = 4
    informed_epochs: int = 7
    settings: Settings = Settings(widths=(48,), learning_rate=3e-3, weight_decay=0.3)
    informed_settings: Settings = Settings(
        widths=(32,), learning_rate=4e-3, weight_decay=0.7, noise=0.5, dropout=0.3
    )


class Budget(Frozen):
    examples: int  # station-origins drawn for training
    validation_examples: int
    recurrent: Settings
    graph: Settings
    widest: tuple[int, int]  # the search's bounds on the two recurrent layers
    trial: Schedule
    final: Schedule
    sparrows: int
    iterations: int
    tune_each_component: bool = False
    blend: BlendBudget = BlendBudget()

    def settings_for(self, recipe: Recipe) -> Settings:
        return self.graph if recipe.mixing else self.recurrent


# The Nanning paper trains on 1,400 records, so that is the length of an epoch.
PAPER_SCHEDULE = Schedule(epochs=70, examples_per_epoch=1400, batch=64, patience=10, anneal=False)

BUDGETS: dict[BudgetName, Budget] = {
    "quick": Budget(
        examples=4_000,
        validation_examples=600,
        recurrent=Settings(widths=(32, 16), learning_rate=5e-3, weight_decay=1e-3),
        graph=Settings(widths=(32,), learning_rate=3e-3, weight_decay=1e-3),
        widest=(32, 32),
        trial=Schedule(epochs=2, examples_per_epoch=1_500, batch=128, patience=2),
        final=Schedule(epochs=5, examples_per_epoch=4_000, batch=128, patience=3, trees=0.05),
        sparrows=4,
        iterations=1,
        blend=BlendBudget(
            examples=4_000,
            schedule=Schedule(epochs=4, examples_per_epoch=4_000, batch=64, patience=None, trees=0.05),
            fewest_epochs=4,
            seeds=1,
            informed_seeds=1,
        ),
    ),
    "default": Budget(
        examples=60_000,
        validation_examples=4_000,
        recurrent=Settings(widths=(64, 32), learning_rate=3e-3, weight_decay=1e-3),
        graph=Settings(widths=(64,), learning_rate=1e-3, weight_decay=1e-3),
        widest=(96, 64),
        trial=Schedule(epochs=4, examples_per_epoch=12_000, batch=256, patience=2),
        final=Schedule(epochs=16, examples_per_epoch=20_000, batch=256, patience=5),
        sparrows=8,
        iterations=3,
    ),
    "paper": Budget(
        examples=60_000,
        validation_examples=1_000,
        recurrent=Settings(widths=(256, 128), learning_rate=0.01),
        graph=Settings(widths=(64,), learning_rate=1e-3),
        widest=(256, 128),
        trial=PAPER_SCHEDULE,
        final=PAPER_SCHEDULE,
        sparrows=20,
        iterations=10,
        tune_each_component=True,
    ),
}
