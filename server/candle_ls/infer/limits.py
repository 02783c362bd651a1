"""Every bound on the evaluator's work, as in docs/limits.md. Past one, a value is unknown or the entry is refused."""

# Steps. A statement, a call, a pass of a loop or four keys of a family are one step.
MAX_STEPS = 150_000  # for one entry
MAX_FORWARD_STEPS = 400_000  # for one entry and the tensor code that it leads to
MAX_METHOD_STEPS = 60_000  # in one call of a model's method with open inputs
MAX_TRIAL_STEPS = 30_000  # in such calls that only try a rank, after which the ranks left stay unknown
MAX_OPEN_MODEL_STEPS = 50_000  # in the methods of a model that is not bound, after which no further one is called
MAX_TENSOR_LOOP_STEPS = 30_000  # in a loop over tensors that runs pass by pass
STEPS_PER_STORED_TENSOR = 4  # more, since a checkpoint can make every loop unroll
KEYS_PER_STEP = 4
MAX_DATA_STEPS = 10_000  # in one call that only computes data
MAX_IDLE_STEPS = 3000  # in a loop that loads nothing new, such as one that fills a table of sines
MAX_PATIENT_STEPS = 400_000  # for such loops, where a shape of a bound model depends on them

# Calls.
MAX_CALL_DEPTH = 200
MAX_RECURSION = 64
MAX_OPEN_RECURSION = 1  # under a condition that is not known, where nothing says when it ends
MAX_IMPLEMENTATIONS = 32  # of a trait, that are compared for a `dyn` call

# Loops.
MAX_PASSES = 10_000  # of a loop that runs once for each member
MAX_OPEN_EXITS = 32  # conditions, not known, under which an earlier pass left the loop
MAX_WIDENINGS = 5  # rounds, until the variables of a loop with no known bound have settled
MAX_GUARDED_ITEMS = 32  # of a known list, each under the condition that an iterator gets that far
MAX_MEMBERS = 500_000  # keys of one family that are listed

# Values. Each keeps a walk over one value quick, although a value can double with each line.
MAX_ITEMS = 4096  # of a list that is kept item by item
MAX_ENTRIES = 512  # of a map
MAX_VALUE_PARTS = 20_000  # in one tuple, array, struct or choice, counted through all that it holds
MAX_CHOICES = 16  # alternatives of one value
MAX_COMBINATIONS = 10_000  # of the alternatives of one operation's operands
MAX_STRING_LENGTH = 10_000
MAX_TEXT_PIECES = 200
MAX_SYMBOL_SIZE = 600  # operators and operands in the expression for a value that is not known
MAX_SHOWN_LENGTH = 160  # characters of such an expression
MAX_VOLATILE_SIZE = 40  # of one that depends on run-time data, and so is built again after each call

# Conditions.
MAX_DECISION_DEPTH = 300  # atoms on one path of a diagram
MAX_DECISION_BRANCHING = 40  # nodes beside the longest path, in a diagram that is combined further
MAX_DECISION_WORK = 400  # pairs of nodes that one `&&` or `||` visits

# Types and documents.
MAX_TYPE_DEPTH = 40
MAX_BUILDER_NESTING = 6  # of the structs around a builder that an entry is given
MAX_CONTEXT_NESTING = 3  # of the structs and options around a config that an entry is given
MAX_CONFIG_DEPTH = 64


class OverLimit(Exception):
    """A local limit ends one call, whose result is then unknown. Any other ends the entry."""

    def __init__(self, reason: str, is_local: bool = False) -> None:
        self.reason = reason
        self.is_local = is_local
