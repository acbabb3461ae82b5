"""Docstring entries that several estimators share, so that each is written once."""

import textwrap

_ENTRIES = {
    "C": """C : float, default=10
    The cost of a labeled row's loss.""",
    "C_unlabeled": """C_unlabeled : float, optional
    The cost of an unlabeled row's loss. The default is proportional to
    C x labeled rows / unlabeled rows.""",
    "irrelevant": """C_unlabeled : float, optional
    The cost of an unlabeled row's loss. By default they add up to a tenth of the labeled rows'
    costs, or to the sum of the supervised SVM's dual coefficients if that is less.
eps : float, default=0.1
    How far from the boundary an irrelevant row may score at no cost; under 1.
irrelevant : label, optional
    The value in y that marks rows known to belong to no class. It is not among `classes_`, is
    never predicted and is skipped by `score`; `transduction_` keeps it like any given label.
C_irrelevant : float, optional
    The cost of such a row's loss. The default follows the same rule.""",
    "kernel": """kernel : {"rbf", "linear", "cosine", "poly", "precomputed"}, default="rbf"
    With "precomputed", X holds each row's kernel values against the fitted rows.
degree : int, default=3
    The degree of the "poly" kernel.
coef0 : float, default=0
    The constant of the "poly" kernel.""",
    "gamma": """gamma : float or "scale", optional
    The coefficient of the "rbf" and "poly" kernels. The default is 1 / the summed column
    variances, without a few wild rows if they hold 90% of it. "scale" is
    scikit-learn's formula.""",
    "class_prior": """class_prior : mapping from class to float, optional
    Each class's share of the unlabeled rows. By default it is estimated from them, and stays at
    the labeled ratio as far as they agree with it.""",
    "class_prior_": """class_prior_ : ndarray of shape (n_classes,)
    Each class's share of the unlabeled rows, as given or estimated.""",
    "class_weight": """class_weight : mapping from class to float, or "balanced", optional
    Multiplies the cost of each class's labeled rows.""",
    "n_components": """n_components : int, optional
    The number of low-rank features that stand in for a nonlinear kernel; 0 keeps it exact, on
    all rows. The default is exact up to 5,000 rows (20,000 wide ones of many classes), and up to
    1,024 features beyond.""",
    "max_memory": """max_memory : float, default=2048
    The MiB that the Gram matrix, its cached rows or the low-rank features may take.""",
    "measure": """measure : str, default="accuracy"
    "accuracy", "balanced_accuracy" and "f1_macro" are for any number of classes; "f1", "fbeta",
    "precision_at_k" and "roc_auc" are for two.
beta : float, default=1
    For "fbeta": how many times as much recall counts as precision.
k : int, optional
    For "precision_at_k" and "roc_auc": how many of the unlabeled rows count as positive. That
    fixes the threshold for new rows. The default is the positive class's expected share.
pos_label : label, optional
    The positive class under "f1", "fbeta", "precision_at_k" and "roc_auc", by default
    ``classes_[1]``. Text labels need it under the first three. Whichever it is,
    `decision_function` is positive for ``classes_[1]``.""",
    "report_": """report_ : SafetyReport
    What was trusted, what changed, and the guarantee.""",
    "stopping": """tol : float, default=1e-3
    The optimality violation at which the solver stops, and the relative fall of the objective
    at which the rounds do.
max_iter : int, default=100
    The most rounds.""",
    "common": """unlabeled : "auto", None or a label, default="auto"
    The value in y that marks an unlabeled row, besides missing cells; see `encode_labels`.
n_jobs : int, optional
    The number of threads, by default one a usable core within `threadpool_limits`. It does not
    change the result.
random_state : int or RandomState, optional
    Seeds any random starts and samples of rows.
verbose : int, default=0
    Show a progress bar if positive.""",
    "classes_": """classes_ : ndarray of shape (n_classes,)
    The classes.
unlabeled_ : object
    The value that was read as unlabeled, besides missing cells.
n_features_in_, feature_names_in_
    The number and the names of the columns.""",
    "transduction_": """transduction_ : ndarray of shape (n_samples,)
    A label for every fitted row. Given labels are kept.""",
    "machine_": """backing_ : {"gram", "cached_rows", "features", "low_rank"}
    How the kernel was held. Only "low_rank" approximates it.
n_rows_ : int
    The rows that it learned from. Under a nonlinear kernel, at most 50,000 are unlabeled.
gamma_ : float
    The gamma that was used.
coef_, intercept_ : ndarray
    The weights (linear kernel only) and the constant of each output.
objective_, violation_, n_iter_ : ndarray of shape (n_outputs,)
    The final objective, optimality violation and iteration count of each output.
objective_curves_ : list of ndarray
    Each output's objective after every round at the final costs.""",
}


def shared_docs[T: type](cls: T) -> T:
    """Replace each docstring line of the form ``{name}`` with the shared entry of that name."""
    lines = []
    for line in (cls.__doc__ or "").splitlines():
        entry = _ENTRIES.get(line.strip()[1:-1]) if line.strip().startswith("{") else None
        lines.append(textwrap.indent(entry, line[: line.index("{")]) if entry else line)
    cls.__doc__ = "\n".join(lines)
    return cls
