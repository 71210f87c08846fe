"""From text to an expression. Python's parser finds the structure, and nothing is ever executed."""

import ast
import math
import re

from seqrl_cli.contract import InputError, suggestion
from seqrl_cli.least_squares.formulas.expressions import FUNCTIONS, Expression

MAX_DEPTH = 150
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
TOKEN = re.compile(rf"(?P<number>{NUMBER})|(?P<name>`[^`]+`|[^\W\d]\w*)|(?P<sign>[-+*/^(),\s])|.")
SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
OTHER_SPELLINGS = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "pow": "**"}
OF_TWO = ("min", "max", "**")
OUTPUT = re.compile(r"\s*(`[^`]+`|\w+)\s*[=~]")


def output_of(text: str) -> str | None:
    """The name before an equals sign."""
    found = OUTPUT.match(text)
    return found[1].strip("`") if found else None


def parse(text: str) -> Expression:
    return _Parser(text).expression()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.source = ""
        """What Python sees. Every name is _, since a column may be called `lambda` or `flow rate`."""
        self.places: list[int] = []
        """For each character of the source, its place in the text."""
        self.names: dict[int, str] = {}
        output = OUTPUT.match(text)
        for token in TOKEN.finditer(text, output.end() if output else 0):
            self._add(token)

    def _add(self, token: re.Match[str]) -> None:
        if token.lastgroup is None:
            raise self._error(
                token.start(), f"{token[0]!r} cannot be used; put an odd column name in `backticks`"
            )
        if token.lastgroup == "name":
            self.names[token.start()] = token[0].strip("`")
        if token[0].isspace():
            return
        spelling = {"name": " _", "number": " " + token[0]}.get(token.lastgroup, token[0].replace("^", "**"))
        spelling = spelling if self.source else spelling.lstrip()
        self.source += spelling
        self.places += [token.start()] * len(spelling)

    def expression(self) -> Expression:
        try:
            tree = ast.parse(self.source, mode="eval")
        except SyntaxError as error:
            if "(" in error.msg or ")" in error.msg:
                raise self._error(
                    self._place((error.offset or 1) - 1), "this bracket has no partner"
                ) from None
            gap = re.search(r"[\w.)] [\w.]", self.source)
            offset = gap.end() - 1 if gap else (error.offset or 0) - 1
            problem = "a sign is missing; write 2*x, not 2x" if gap else "a number or a name is missing"
            raise self._error(self._place(offset), problem) from None
        except RecursionError, MemoryError:
            raise self._error(0, "it is nested too deeply; simplify it") from None
        return self._convert(tree.body, depth=0)

    def _convert(self, node: ast.expr, depth: int) -> Expression:
        place = self._place(node.col_offset)
        if depth > MAX_DEPTH:
            raise self._error(place, f"it has over {MAX_DEPTH} operations in a row; simplify it")
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
                return Expression(float(number))
            case ast.Name():
                name = self.names[place]
                return Expression(math.pi if name in ("pi", "π") else name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                factor = Expression(-1.0 if isinstance(sign, ast.USub) else 1.0)
                return Expression("*", (factor, self._convert(operand, depth + 1)))
            case ast.BinOp(left=ast.Name() as base, op=ast.Pow(), right=right) if self._name(base) == "e":
                return Expression("exp", (self._convert(right, depth + 1),))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in SIGNS:
                operands = self._convert(left, depth + 1), self._convert(right, depth + 1)
                return Expression(SIGNS[type(sign)], operands)
            case ast.Call(func=ast.Name(), args=arguments, keywords=[]):
                symbol = self._function(place, len(arguments))
                return Expression(symbol, tuple(self._convert(each, depth + 1) for each in arguments))
        raise self._error(
            place, "use only numbers, names, + - * / ^ and functions such as exp; write 2*(x), not 2(x)"
        )

    def _function(self, place: int, argument_count: int) -> str:
        written = self.names[place]
        name = OTHER_SPELLINGS.get(written.lower(), written.lower())
        if name not in FUNCTIONS and name not in OF_TWO:
            advice = suggestion(name, [*FUNCTIONS, "min", "max"])
            raise self._error(place, f"{written} is no function, or a * is missing after it; {advice}")
        expected = 2 if name in OF_TWO else 1
        if argument_count != expected:
            raise self._error(place, f"{written} takes {expected} in its brackets, not {argument_count}")
        return name

    def _name(self, node: ast.Name) -> str:
        return self.names[self._place(node.col_offset)]

    def _place(self, offset: int) -> int:
        return self.places[offset] if 0 <= offset < len(self.places) else len(self.text)

    def _error(self, place: int, problem: str) -> InputError:
        marked = f"{self.text[:place][-40:]}▶{self.text[place:][:40]}"
        return InputError(f"model.formula, character {place + 1} ({marked}): {problem}")
