"""The custom form of the quake and cc operations. Each parser starts just after the operation's name."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from xdsl.dialects.builtin import (
    I64,
    BoolAttr,
    DenseArrayBase,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.traits import IsTerminator

from qpulink.compiler.dialects import cc, quake

_Syntax = TypeVar("_Syntax", bound=Callable[[Parser, type[Operation]], Operation])
_Properties = dict[str, Attribute]
_Operands = list[UnresolvedOperand]

SYNTAX: dict[str, Callable[[Parser, type[Operation]], Operation]] = {}


def _parses(*op_types: type[Operation]) -> Callable[[_Syntax], _Syntax]:
    def register(function: _Syntax) -> _Syntax:
        SYNTAX.update((op_type.name, function) for op_type in op_types)
        return function

    return register


@_parses(quake.ConcatOp, quake.DiscriminateOp, quake.LogOutputOp, quake.RelaxSizeOp, quake.ResetOp)
@_parses(quake.UnwrapOp, quake.VeqSizeOp, quake.WrapNewOp, cc.SequenceSizeOp)
def _plain(parser: Parser, op_type: type[Operation]) -> Operation:
    return _finish(parser, op_type, [_operands(parser)], {})


@_parses(*quake.GATES.values())
def _gate(parser: Parser, op_type: type[Operation]) -> Operation:
    properties = _adjoint(parser)
    angles = _enclosed(parser)
    controls = _controls(parser, properties)
    return _finish(parser, op_type, [angles, controls, _operands(parser)], properties)


@_parses(quake.ApplyOp)
def _apply(parser: Parser, op_type: type[Operation]) -> Operation:
    properties = _adjoint(parser)
    properties["callee"] = _callee(parser)
    controls = _controls(parser, properties)
    return _finish(parser, op_type, [[], controls, _enclosed(parser) or _operands(parser)], properties)


@_parses(quake.MxOp, quake.MyOp, quake.MzOp)
def _measure(parser: Parser, op_type: type[Operation]) -> Operation:
    targets = _operands(parser)
    properties: _Properties = {}
    if parser.parse_optional_keyword("name"):
        properties["registerName"] = StringAttr(parser.parse_str_literal())
    return _finish(parser, op_type, [targets], properties)


@_parses(quake.ExtractRefOp)
def _extract_ref(parser: Parser, op_type: type[Operation]) -> Operation:
    vector = parser.parse_unresolved_operand()
    with parser.in_square_brackets():
        index, raw = _index(parser)
    return _finish(parser, op_type, [[vector, *index]], {"rawIndex": raw})


@_parses(quake.SubVeqOp)
def _subveq(parser: Parser, op_type: type[Operation]) -> Operation:
    segments = [[parser.parse_unresolved_operand()]]
    properties: _Properties = {}
    for bound in ("rawLower", "rawUpper"):
        parser.parse_punctuation(",")
        operands, properties[bound] = _index(parser)
        segments.append(operands)
    return _finish(parser, op_type, segments, properties)


@_parses(cc.CastOp)
def _cast(parser: Parser, op_type: type[Operation]) -> Operation:
    flags = {"signed": "sint", "unsigned": "zint"}
    properties: _Properties = {
        flags[word]: UnitAttr() for word in flags if parser.parse_optional_keyword(word)
    }
    return _finish(parser, op_type, [_operands(parser)], properties)


@_parses(cc.InsertValueOp)
def _insert_value(parser: Parser, op_type: type[Operation]) -> Operation:
    container = parser.parse_unresolved_operand()
    position = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
    parser.parse_punctuation(",")
    operands = [container, parser.parse_unresolved_operand()]
    return _finish(parser, op_type, [operands], {"position": DenseArrayBase.from_list(i64, position)})


@_parses(cc.DeviceCallOp)
def _device_call(parser: Parser, op_type: type[Operation]) -> Operation:
    properties: _Properties = {"callee": _callee(parser)}
    if parser.parse_optional_punctuation("<"):
        parser.raise_error("'cc.device_call' with a grid of blocks and threads is not supported")
    device: _Operands = []
    if parser.parse_optional_keyword("on"):
        device, literal = _index(parser)
        if not device:  # the spelling of the NVQLink paper
            properties["device"] = cc.DeviceAttr(literal.value.data)
    return _finish(parser, op_type, [[], [], device, _enclosed(parser)], properties)


@_parses(quake.AllocaOp, cc.UndefOp)
def _typed_result(parser: Parser, op_type: type[Operation]) -> Operation:
    type_ = parser.parse_type()
    size: Sequence[SSAValue] = ()
    if parser.parse_optional_punctuation("["):
        size = _typed_operands(parser)
        parser.parse_punctuation("]")
    return _create(parser, op_type, size, [type_])


@_parses(quake.NullWireOp)
def _null_wire(parser: Parser, op_type: type[Operation]) -> Operation:
    return _create(parser, op_type, (), [quake.wire])


@_parses(quake.DeallocOp, quake.SinkOp, cc.ContinueOp, cc.BreakOp)
def _no_result(parser: Parser, op_type: type[Operation]) -> Operation:
    return _create(parser, op_type, _typed_operands(parser))


@_parses(quake.WrapOp)
def _wrap(parser: Parser, op_type: type[Operation]) -> Operation:
    value = parser.parse_unresolved_operand()
    parser.parse_keyword("to")
    return _create(parser, op_type, _resolve(parser, [value, parser.parse_unresolved_operand()]))


@_parses(cc.ConditionOp)
def _condition(parser: Parser, op_type: type[Operation]) -> Operation:
    operands: list[SSAValue] = [parser.parse_operand(i1)]
    if parser.parse_optional_punctuation("("):
        operands += _typed_operands(parser)
        parser.parse_punctuation(")")
    return _create(parser, op_type, operands)


@_parses(cc.ScopeOp)
def _scope(parser: Parser, op_type: type[Operation]) -> Operation:
    results = _arrow_types(parser)
    return _create(parser, op_type, (), results, regions=[_region(parser)])


@_parses(cc.IfOp)
def _if(parser: Parser, op_type: type[Operation]) -> Operation:
    with parser.in_parens():
        condition = parser.parse_operand(i1)
    assignments = []
    if parser.parse_optional_punctuation("("):
        assignments = _assignments(parser)
        parser.parse_punctuation(")")
    arguments = [argument.resolve(quake.wire) for argument, _ in assignments]
    wires = [parser.resolve_operand(operand, quake.wire) for _, operand in assignments]
    results = _arrow_types(parser)
    regions = [_region(parser, arguments), _labelled_region(parser, "else", arguments)]
    return _create(parser, op_type, [condition, *wires], results, regions=regions)


@_parses(cc.LoopOp)
def _loop(parser: Parser, op_type: type[Operation]) -> Operation:
    body_first = parser.parse_optional_keyword("do") is not None
    if not body_first:
        parser.parse_keyword("while")
    assignments, types = [], []
    if parser.parse_optional_punctuation("("):
        assignments, types = _assignments(parser), _arrow_types(parser)
        parser.parse_punctuation(")")
    initial = parser.resolve_operands([operand for _, operand in assignments], types, parser.pos)
    first = _region(
        parser, [name.resolve(type_) for (name, _), type_ in zip(assignments, types, strict=True)]
    )
    parser.parse_keyword("while" if body_first else "do")
    second = _region(parser)
    regions = [second, first] if body_first else [first, second]
    regions += [_labelled_region(parser, "step"), _labelled_region(parser, "else")]
    return _create(
        parser, op_type, initial, types, {"post_condition": BoolAttr.from_bool(body_first)}, regions
    )


def _finish(
    parser: Parser, op_type: type[Operation], segments: Sequence[_Operands], properties: _Properties
) -> Operation:
    """Reads the `: (ins) -> outs` that ends most operations."""
    parser.parse_punctuation(":")
    position = parser.pos
    types = parser.parse_function_type()
    operands = [operand for segment in segments for operand in segment]
    if len(segments) > 1:
        properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [len(s) for s in segments])
    resolved = parser.resolve_operands(operands, types.inputs.data, position)
    return _create(parser, op_type, resolved, types.outputs.data, properties)


def _create(
    parser: Parser,
    op_type: type[Operation],
    operands: Sequence[SSAValue],
    results: Sequence[Attribute] = (),
    properties: _Properties | None = None,
    regions: Sequence[Region] = (),
) -> Operation:
    """Reads the optional attributes that end every operation, among which MLIR may print its properties."""
    assert issubclass(op_type, IRDLOperation)
    properties = properties or {}
    attributes = parser.parse_optional_attr_dict()
    for name in attributes.keys() & op_type.get_irdl_definition().properties.keys():
        properties[name] = attributes.pop(name)
    return op_type.create(
        operands=operands, result_types=results, properties=properties, attributes=attributes, regions=regions
    )


def _operands(parser: Parser) -> _Operands:
    found = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    return found or []


def _enclosed(parser: Parser) -> _Operands:
    return (
        parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_unresolved_operand)
        or []
    )


def _typed_operands(parser: Parser) -> Sequence[SSAValue]:
    operands = _operands(parser)
    return _resolve(parser, operands) if operands else ()


def _resolve(parser: Parser, operands: _Operands) -> Sequence[SSAValue]:
    parser.parse_punctuation(":")
    position = parser.pos
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(operands, types, position)


def _index(parser: Parser) -> tuple[_Operands, IntegerAttr[I64]]:
    """An operand, or a literal in its place."""
    operand = parser.parse_optional_unresolved_operand()
    if operand is None:
        return [], IntegerAttr(parser.parse_integer(allow_boolean=False), i64)
    return [operand], IntegerAttr(quake.DYNAMIC, i64)


def _callee(parser: Parser) -> SymbolRefAttr:
    return SymbolRefAttr(parser.parse_symbol_name())


def _adjoint(parser: Parser) -> _Properties:
    if not parser.parse_optional_punctuation("<"):
        return {}
    parser.parse_keyword("adj")
    parser.parse_punctuation(">")
    return {"is_adj": UnitAttr()}


def _controls(parser: Parser, properties: _Properties) -> _Operands:
    if not parser.parse_optional_punctuation("["):
        return []
    controls = _operands(parser)
    if parser.parse_optional_keyword("neg"):
        flags = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_boolean)
        properties["negated_qubit_controls"] = DenseArrayBase.from_list(i1, flags)
    parser.parse_punctuation("]")
    return controls


def _arrow_types(parser: Parser) -> list[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else list(types)


def _assignments(parser: Parser) -> list[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]:
    def assignment() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, assignment)


def _region(parser: Parser, arguments: Sequence[Parser.Argument] = ()) -> Region:
    """The custom form leaves out a final `cc.continue` that passes nothing."""
    region = parser.parse_region(arguments or None)
    block = region.last_block
    if block is not None and (block.last_op is None or not block.last_op.has_trait(IsTerminator)):
        block.add_op(cc.ContinueOp())
    return region


def _labelled_region(parser: Parser, keyword: str, arguments: Sequence[Parser.Argument] = ()) -> Region:
    return _region(parser, arguments) if parser.parse_optional_keyword(keyword) else Region()
