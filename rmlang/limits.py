"""Every size past which rmlang refuses an input, checked before the allocation."""

from attrs import frozen

from rmlang.diagnostics import Span, error

GIB = 2**30
ERRORS_SHOWN = 25  # checking a spec stops at so many


@frozen
class Limit:
    most: int
    unit: str

    def require(
        self, amount: float, subject: str, span: Span | None = None, hint: str | None = None
    ) -> None:
        """Refuse `subject` ("world `River`") if it needs more than the limit."""
        if amount > self.most:
            message = f"{subject} is past the limit of {self.most:,} {self.unit}"
            raise error("limit", message, span, hint=hint)


FILE_BYTES = Limit(16 * 2**20, "bytes in a file")
TOKENS = Limit(2_000_000, "words and signs in a file")
NESTING = Limit(100, "levels of nesting")
LOOP_EXPANSION = Limit(1_000_000, "statements from loops")
LET_EXPANSION = Limit(50_000, "uses of functions and named formulas")
LIST_ITEMS = Limit(2_000_000, "items in a list")
INTEGER_BITS = Limit(63, "bits in an integer")
IMPORT_DEPTH = Limit(32, "nested imports")
OBSERVATIONS = Limit(5_000_000, "observations")
TRANSITIONS = Limit(200_000_000, "transitions")
START_VALUATIONS = Limit(100_000_000, "valuations to try for a start")
STATE_PAIRS = Limit(500_000_000, "pairs of a machine state and an observation")
PRODUCT_STATES = Limit(50_000_000, "product states")
MACHINE_TABLE = Limit(50_000_000, "pairs of a machine state and a label set")
REWARD_TABLE = Limit(100_000_000, "rewards, over edges, observations and actions")
LABEL_SETS = Limit(1_000_000_000, "truth values in distinct label sets")
LABEL_CALLS = Limit(100_000_000, "calls of a labelling function")
LABEL_TABLE = Limit(500_000_000, "pairs of a step and an arrival that labels tell apart")
EXPORTED_RESTARTS = Limit(10_000_000, "outcomes that restart an episode")
DENSE_BYTES = Limit(2 * GIB, "bytes of dense tensors")
FACTOR_ENTRIES = Limit(150_000_000, "entries in the factors of a linear system")
GOAL_STATES = Limit(10_000, "states of a goal")
GOAL_EDGES = Limit(200_000, "edges of a goal")
UNFOLDED_STATES = Limit(100_000, "unfolded states")
UNFOLDED_EDGES = Limit(2_000_000, "unfolded edges")
SUM_PARTS = Limit(100, "machines in a sum")
REASONING = Limit(1_000_000, "steps of reasoning about labels")
SIMULATED_STEPS = Limit(1_000_000, "steps of a simulation")
LEARNER_REWARD = Limit(100, "digits in a reward that is learnt")
LEARNER_BYTES = Limit(4 * GIB, "bytes for one run of a learner")
SWEEP_SETTINGS = Limit(10_000, "settings in a sweep")
RUNS = Limit(2_000_000, "runs")
CURVE_POINTS = Limit(50_000_000, "checkpoints over all runs")
DRAWN_NODES = Limit(150, "nodes in a readable graph")
DRAWN_ARROWS = Limit(400, "arrows in a readable graph")
DRAWN_LENGTH = Limit(2_000, "columns that the arrows of a readable graph span in all")
TIKZ_POINTS = Limit(15_000, "points across a TikZ picture")
DRAWN_PANELS = Limit(64, "panels in a readable picture")
DRAWN_SQUARES = Limit(50_000, "squares in a readable picture")
