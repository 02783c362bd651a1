"""Random loaders with no unknowns, put together from the idioms in idioms.toml."""

import itertools
import random
import re
import textwrap
import tomllib
from pathlib import Path

IDIOMS = tomllib.loads(Path(__file__).with_name("idioms.toml").read_text())
NESTING = 2
PLACEHOLDER = re.compile(r"@(?:(read|body)\(([\w, ]*)\)|(dim|count|flag|name|var|int))")

MODULE = """\
use candle_core::{{DType, Result}};
use candle_nn::*;

const BASE: usize = {base};

{items}pub fn load(vb: VarBuilder) -> Result<()> {{
{body}
    Ok(())
}}
"""

WORDS = ["attn", "block", "conv", "gate", "head", "mlp", "norm", "proj", "stem", "up"]

READS = [
    'vb.get(@dim, "@name")?;',
    'vb.get((@dim, @dim), "@name")?;',
    'vb.get_with_hints(&[@dim, @count, @dim], "@name", Init::Const(0.))?;',
    'linear(@dim, @dim, vb.pp("@name"))?;',
    'linear_b(@dim, @dim, @flag, vb.pp("@name"))?;',
    'embedding(@dim, @dim, vb.pp("@name"))?;',
    'rms_norm(@dim, 1e-5, vb.pp("@name"))?;',
    'layer_norm(@dim, LayerNormConfig { affine: @flag, ..Default::default() }, vb.pp("@name"))?;',
    'conv1d(@dim, @dim, @count, Conv1dConfig { groups: @count, ..Default::default() }, vb.pp("@name"))?;',
    'conv2d_no_bias(@dim, @dim, @count, Default::default(), vb.pp("@name"))?;',
    'lstm(@dim, @dim, LSTMConfig { layer_idx: @count, ..LSTMConfig::default_no_bias() }, vb.pp("@name"))?;',
]

# Each is a usize that cannot overflow or divide by zero. Methods are called on variables, whose type Rust knows.
ARITHMETIC = [
    "@var",
    "(@var + @int)",
    "(@var * @int + @var)",
    "(@var * @int / @int)",
    "(@var + @int * @var % @int)",
    "(@var << 2 | @int)",
    "(@var >> 1 ^ @int & 6)",
    "@var.pow(2)",
    "@var.div_ceil(@int)",
    "@var.next_multiple_of(@int)",
    "@var.saturating_sub(@int)",
    "@var.abs_diff(@int)",
    "@var.max(@int).min(@var + 2)",
    "(((@var as i64 - 50) / @int + 50) as usize)",
    "(((@var as i32 - 50) % @int + 9) as usize)",
    "((@var as isize - 50).rem_euclid(@int) as usize)",
    "((@var * 100) as u8 as usize)",
    "((@var as f64 * 8. / 3.) as usize)",
    "((@var as f64 - 9.5) as usize)",
    "((@var as f64 / 2.).round() as usize)",
    "((@var as f32 * 1.25).ceil() as usize)",
    "((@var as f64).sqrt().floor() as usize)",
    "((@var > @int) as usize)",
]

FLAGS = [
    "true",
    "false",
    "(@var % 2 == 0)",
    "(@var + @int > @var)",
    "(@var != @int && @var % 3 < 2)",
    "(@var <= @int || !(@var >= 12))",
    "(2..20).contains(&@var)",
    "matches!(@var % 4, 0 | 3)",
]


def generate_loader(seed: int, index: int) -> str:
    """The source of a module with a `load` function. It does not depend on how many others are made."""
    writer = _Writer(random.Random(f"{seed}/{index}"))
    # The leading idiom goes round, so that a batch as long as the list uses every one.
    leading = list(IDIOMS)[index % len(IDIOMS)]
    statements = [writer.idiom(leading, [], NESTING), writer.statement([], NESTING), writer.read([])]
    return MODULE.format(
        base=writer.random.randint(2, 24),
        items="".join(f"{item}\n\n" for item in writer.items),
        body=textwrap.indent("\n".join(statements), "    "),
    )


class _Writer:
    """Fills in placeholders. A `scope` lists the usize variables that an expression may use."""

    def __init__(self, source: random.Random) -> None:
        self.random = source
        self.items: list[str] = []
        self.serial = itertools.count()

    def read(self, scope: list[str]) -> str:
        return self.expand(self.random.choice(READS), scope)

    def statement(self, scope: list[str], depth: int) -> str:
        if depth == 0 or self.random.random() < 0.25:
            return self.read(scope)
        return self.idiom(self.random.choice(list(IDIOMS)), scope, depth)

    def idiom(self, name: str, scope: list[str], depth: int) -> str:
        number = str(next(self.serial))
        parts = {part: text.strip().replace("@id", number) for part, text in IDIOMS[name].items()}
        if "items" in parts:
            self.items.append(self.expand(parts["items"], [], depth - 1))
        code = self.expand(parts["code"], scope, depth - 1)
        return f"// {name}\n{{\n{textwrap.indent(code, '    ')}\n}}"

    def expand(self, template: str, scope: list[str], depth: int = 0) -> str:
        def fill(match: re.Match[str]) -> str:
            statement, variables, expression = match.groups()
            if expression:
                return self.expression(expression, scope)
            inner = scope + re.findall(r"\w+", variables)
            text = self.statement(inner, depth if statement == "body" else 0)
            margin = template[: match.start()].rpartition("\n")[2]
            return text.replace("\n", "\n" + margin)

        return PLACEHOLDER.sub(fill, template)

    def expression(self, kind: str, scope: list[str]) -> str:
        match kind:
            case "name":
                return f"{self.random.choice(WORDS)}{next(self.serial)}"
            case "var":
                return self.random.choice(["BASE", *scope, *scope])
            case "int":
                return str(self.random.randint(1, 9))
            case "flag":
                return self.expand(self.random.choice(FLAGS), scope)
            case _:
                return self.size(48 if kind == "dim" else 3, scope)

    def size(self, most: int, scope: list[str]) -> str:
        if self.random.random() < 0.5:
            return f"{self.random.randint(1, most)}usize"
        return f"({self.expand(self.random.choice(ARITHMETIC), scope)} % {most} + 1)"
