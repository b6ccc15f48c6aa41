"""The paper's Algorithm 1: the oracle runs on groups of graphs in parallel, and the driver solves the programme."""

from dataclasses import dataclass, field, fields
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.config.train import CuttingPlaneSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note, progress
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.ddml.cutting_plane import Loss, ParameterLayout, solve, violations, worst_constraint
from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Graphs, Pairs, all_pairs, owners, within_budget
from ddml_spark.kernels.ddml.parameters import Parameters, nearest_psd
from ddml_spark.stages.train.sample import TrainingSample
from ddml_spark.store.output import Draft

_PENALTIES = 1e3, 1e7
_PENALTY_FOR_A_LINK = 0.25
_WORTH_MORE_PENALTY = 0.85  # the slack must have fallen to this share of itself
_FALSE_PAIRS = 2  # for each link, while the loss is balanced
_NEARLY_SEPARABLE = 1.0  # below this slack, most links outscore the false pairs without help
_PRIOR_ON_TOPICS = 6.0
_TRUST = 0.2
_IDLE_ITERATIONS = 20
_PAIRS_IN_A_TASK = 50_000
_MOST_UNKNOWNS = 30_000


@dataclass
class _State:
    """All that one iteration hands to the next, and so all that a checkpoint holds."""

    theta: np.ndarray  # measured from the regulariser's centre
    best: np.ndarray  # the θ with the least objective so far
    constraints: np.ndarray
    penalty: float
    thinned: bool
    idle: np.ndarray = field(default_factory=lambda: np.empty(0))
    history: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    slack: float = 0.0
    best_objective: float = np.inf
    earlier_slack: float = 2.0
    at_solution: bool = True  # whether the oracle is asked at θ itself next
    done: bool = False


def fit_by_cutting_plane(engine: Engine, sample: TrainingSample, settings: Settings, out: Draft) -> Parameters:
    """Writes `convergence(round, slack, violation, penalty)`, whose first two meet within the tolerance."""
    wanted, checkpoint = settings.train.cutting_plane, out.checkpoint("cutting-plane")
    groups, layout = engine.call(partial(_write_groups, sample, settings, engine.scratch()))
    width = int(layout.free.sum())
    if width > _MOST_UNKNOWNS:
        raise DdmlError(
            f"The cutting plane would have {width:,} unknowns, and its limit is {_MOST_UNKNOWNS:,}. "
            "Use --solver sgd, or vectors of fewer dimensions."
        )
    if sample.encoding.topics and not wanted.penalty:
        # Topics never separate links from other pairs, so a slack that falls further is only overfitting.
        wanted = wanted.model_copy(update={"penalty": min(_PENALTIES[0], sample.n_links * _PENALTY_FOR_A_LINK)})
    if not wanted.concave:
        note("Without the concavity constraints, inference is approximate.")
    zero, thinned = np.zeros(width), wanted.loss == "balanced"
    state = _State(zero, zero, np.empty((0, width + 1)), wanted.penalty or _PENALTIES[0], thinned)
    if saved := checkpoint.load():
        state = _State(**{name: array[()] for name, array in saved.items()})

    # Shrinking M towards 0 would leave topics that the training graphs lack with no links at all.
    centre = layout.centre(_PRIOR_ON_TOPICS * sample.encoding.topics if wanted.prior is None else wanted.prior)

    def parameters_at(theta: np.ndarray) -> Parameters:
        parameters = layout.parameters(centre + theta)
        return parameters._replace(metric=nearest_psd(parameters.metric)) if settings.train.psd else parameters

    with progress("Training") as advance:
        while not state.done and len(state.history) < wanted.max_iterations:
            # Asking near the best θ so far finds deeper cuts, and takes about a third of the iterations.
            asked = state.theta if state.at_solution else state.best + _TRUST * (state.theta - state.best)
            oracle = partial(_ask_oracle, layout, parameters_at(asked), bool(state.thinned))
            cut = np.sum(engine.map(oracle, groups), axis=0)
            _iterate(state, asked, np.append(cut[:-1], violations(cut, centre)), layout, wanted)
            checkpoint.save(**{each.name: getattr(state, each.name) for each in fields(state)})
            advance()
    if not state.done:
        note(f"The cutting plane had not converged after {len(state.history):,} iterations. Its best model is kept.")
    columns = dict(zip(("slack", "violation", "penalty"), state.history.T.copy(), strict=True))
    out.part("convergence").write_table(pa.table({"round": np.arange(len(state.history)), **columns}))
    facts = {"rounds": len(state.history), "converged": state.done, "penalty": state.penalty, "slack": state.slack}
    out.record(solver=facts | {"all_false_pairs": not state.thinned})
    return parameters_at(state.theta if state.done else state.best)


def _iterate(
    state: _State, asked: np.ndarray, cut: np.ndarray, layout: ParameterLayout, wanted: CuttingPlaneSettings
) -> None:
    needed = float(violations(cut, asked))
    state.history = np.vstack([state.history, [state.slack, needed, state.penalty]])
    if (objective := asked @ asked / 2 + state.penalty * needed) < state.best_objective:
        state.best, state.best_objective = asked, objective
    is_met = len(state.constraints) > 0 and float(violations(cut, state.theta)) < state.slack + wanted.tolerance
    if is_met and state.at_solution:  # the paper's stopping rule
        _next_problem(state, wanted)
        if state.done:
            return
    state.at_solution = is_met
    kept = state.idle < _IDLE_ITERATIONS
    state.constraints = np.vstack([state.constraints[kept], cut])
    solution = solve(state.constraints, state.penalty, layout.concavity() if wanted.concave else None)
    state.theta, state.slack = solution.theta, solution.slack
    state.idle = np.where(solution.binding, 0, np.append(state.idle[kept], 0) + 1)


def _next_problem(state: _State, wanted: CuttingPlaneSettings) -> None:
    """After convergence, ask more of the model if the graphs bear it. The constraints found so far stay valid."""
    if state.thinned and state.slack < _NEARLY_SEPARABLE:
        state.thinned = False
    elif (
        not wanted.penalty and state.penalty < _PENALTIES[1] and state.slack < _WORTH_MORE_PENALTY * state.earlier_slack
    ):
        state.penalty, state.earlier_slack = 10 * state.penalty, state.slack
    else:
        state.done = True
    state.best_objective = np.inf


def _write_groups(
    sample: TrainingSample, settings: Settings, folder: Location
) -> tuple[list[Location], ParameterLayout]:
    """Choose the graphs, and save them in groups with the loss and the false pairs that a balanced oracle may use."""
    wanted, rng = settings.train.cutting_plane, np.random.default_rng(settings.seed)
    whole = sample.load()[1]
    quotas = np.minimum(whole.sizes, int(np.sqrt(wanted.max_pairs))) * (whole.link_counts > 0)
    batch, graphs = sample.subset(quotas * within_budget(quotas**2, wanted.max_pairs, rng), rng)
    if not len(graphs.links.indices):
        raise DdmlError("The cutting plane's sample has no links. Raise train.cutting_plane.max_pairs, or use sgd.")
    loss, owner = _loss(graphs, wanted), owners(graphs.bounds)
    group_of = np.cumsum(graphs.sizes**2) // _PAIRS_IN_A_TASK
    files = []
    for group in np.unique(group_of):
        members, rows = group_of == group, np.flatnonzero(group_of[owner] == group)
        part = graphs.subgraphs(rows)
        pairs = all_pairs(part.bounds)
        share = (_FALSE_PAIRS * part.link_counts / part.sizes**2)[owners(part.bounds)[pairs.src]]
        thinned = pairs.take(part.has(pairs) | (rng.random(len(share)) < share))
        files.append(folder / str(group))
        files[-1].save_arrays(
            **batch.nodes.take(rows)._asdict(),
            sizes=part.sizes,
            links=np.stack(part.link_pairs()),
            thinned=np.stack(thinned),
            loss=np.stack(loss)[:, members],
        )
    highest = max(np.bincount(ends).max() for ends in graphs.link_pairs())
    degrees = min(int(highest) + 1, wanted.degrees) if settings.train.learner == "ddml" else 0
    return files, ParameterLayout(sample.dimensions, sample.n_traits, degrees, diagonal=settings.train.learner == "svm")


def _loss(graphs: Graphs, wanted: CuttingPlaneSettings) -> Loss:
    """Scaled so that predicting no links at all has a loss of 1."""
    if wanted.loss == "hamming":
        n_pairs = graphs.sizes * (graphs.sizes - 1)
        cost, weight = n_pairs.mean() / n_pairs, np.ones(len(n_pairs))
    else:
        cost, weight = np.ones(len(graphs.sizes)), 1 / np.sqrt(np.maximum(graphs.link_counts, 1))
    return Loss(cost, weight / (cost * weight * graphs.link_counts).sum())


def _ask_oracle(layout: ParameterLayout, parameters: Parameters, thinned: bool, group: Location) -> np.ndarray:
    held = {name: np.array(array) for name, array in group.load_arrays().items()}
    graphs = Graphs.of(held["sizes"], Pairs(*held["links"]))
    pairs = Pairs(*held["thinned"]) if thinned else all_pairs(graphs.bounds)
    nodes = Nodes(held["points"], held["traits"])
    return worst_constraint(layout, parameters, nodes, graphs, pairs, Loss(*held["loss"]))
