"""Things to look at: self-contained HTML reports, and plots. Needs the `plot` extra, and no PyTorch."""

from typing import TYPE_CHECKING

from ramankit.lazy import lazy_exports

if TYPE_CHECKING:
    from ramankit.infer.report.answers import AnswerReport
    from ramankit.infer.report.benchmark import benchmark_report
    from ramankit.infer.report.model import model_report
    from ramankit.infer.report.plot import Plot

__all__ = ["AnswerReport", "Plot", "benchmark_report", "model_report"]
__getattr__ = lazy_exports(
    __name__, {"AnswerReport": "answers", "Plot": "plot", "benchmark_report": "benchmark", "model_report": "model"}
)
