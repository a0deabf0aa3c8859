"""Channel and power allocation for NOMA heterogeneous edge networks.

Names load on first use, so that `import dpppo` and the command line start at once.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dpppo.core.errors import DpppoError as DpppoError
    from dpppo.core.errors import InputError as InputError
    from dpppo.core.errors import RunError as RunError
    from dpppo.evaluation.comparison import Comparison as Comparison
    from dpppo.evaluation.methods import evaluate as evaluate
    from dpppo.evaluation.methods import sweep as sweep
    from dpppo.evaluation.sources import simulate as simulate
    from dpppo.files import load as load
    from dpppo.files.array_output import save_snapshots as save_snapshots
    from dpppo.files.results import save_allocations as save_allocations
    from dpppo.files.survey import Survey as Survey
    from dpppo.paper import reproduce as reproduce
    from dpppo.ppo.policy import Policy as Policy
    from dpppo.radio.rates import score as score
    from dpppo.radio.result import Allocation as Allocation
    from dpppo.radio.snapshot import Snapshot as Snapshot
    from dpppo.report.allocation import save_report as save_report
    from dpppo.report.export import save_comparison as save_comparison
    from dpppo.report.export import save_sweep as save_sweep
    from dpppo.serving.client import Client as Client
    from dpppo.solvers.allocation import allocate as allocate
    from dpppo.training.launcher import TrainingResult as TrainingResult
    from dpppo.training.launcher import train as train
    from dpppo.training.tasks.episode import EpisodeTask as EpisodeTask
else:
    _NAMES = {
        "core.errors": "DpppoError InputError RunError",
        "evaluation.comparison": "Comparison",
        "evaluation.methods": "evaluate sweep",
        "evaluation.sources": "simulate",
        "files": "load",
        "files.array_output": "save_snapshots",
        "files.results": "save_allocations",
        "files.survey": "Survey",
        "paper": "reproduce",
        "ppo.policy": "Policy",
        "radio.rates": "score",
        "radio.result": "Allocation",
        "radio.snapshot": "Snapshot",
        "report.allocation": "save_report",
        "report.export": "save_comparison save_sweep",
        "serving.client": "Client",
        "solvers.allocation": "allocate",
        "training.launcher": "TrainingResult train",
        "training.tasks.episode": "EpisodeTask",
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'dpppo' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"dpppo.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__
