"""The semi-supervised SVM by label generation."""

from typing import TYPE_CHECKING

from .. import _core
from .._base.docs import shared_docs
from .tsvm import TSVM

if TYPE_CHECKING:
    from .._core import Context, Struct


@shared_docs
class WellSVM(TSVM, class_id="WellSVM"):
    """A semi-supervised SVM that searches for labels through a convex relaxation.

    It has the objective of `TSVM`. In place of a rising cost, it relaxes the choice of one labeling
    to a mixture of labelings, which it generates one at a time by sorting, and then refines the
    mixture's labels by switching. The relaxation sees a sample of at most 1,500 rows and the
    refinement all. Many classes are fitted one against the rest. It can do worse than `SVM` where
    classes overlap or the class counts are wrong.

    Parameters
    ----------
    {C}
    {C_unlabeled}
    {kernel}
    {gamma}
    {class_prior}
    {class_weight}
    {n_components}
    {max_memory}
    {stopping}
    {common}

    Attributes
    ----------
    {classes_}
    {class_prior_}
    {transduction_}
    {machine_}

    References
    ----------
    Li, Tsang, Kwok and Zhou, "Convex and scalable weakly labeled SVMs", JMLR, 2013.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import WellSVM
    >>> X, truth = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y = truth.copy()
    >>> y[20:] = -1
    >>> WellSVM().fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    def _solve(
        self, X: Struct, kernel: Struct, targets: Struct, options: Struct, context: Context
    ) -> Struct:
        return _core.fit_wellsvm(X, kernel, targets, options, context)
