"""Turns short expressions into IR functions that read their inputs from memory and write their result back.

In `(add a (mul b 3))`, a, b and c are inputs of the case's type, and a number is a constant of its neighbour's type.
`op:type` converts, `op.word` adds a predicate or a flag, `@name` calls an intrinsic, and `[1 2]` lists lanes.
"""
import re

SCALARS = {"f16": "half", "f32": "float", "f64": "double"}
FLAGGED = {"abs": ", i1 false", "ctlz": ", i1 false", "cttz": ", i1 false"}


def shape(name):
    """The lanes, 0 for a scalar, and the element of a type such as v4i32."""
    match = re.fullmatch(r"(?:v(\d+))?(\w+)", name)
    return int(match[1] or 0), match[2]


def spell(name):
    lanes, element = shape(name)
    return f"<{lanes} x {spell(element)}>" if lanes else SCALARS.get(name, name)


def constant(text, kind):
    lanes, element = shape(kind)
    if isinstance(text, tuple):
        return "<" + ", ".join(f"{spell(element)} {text[i % len(text)]}" for i in range(lanes)) + ">"
    return f"splat ({spell(element)} {text})" if lanes else text


def parse(text):
    stack = [[]]
    for token in re.findall(r"\[.*?\]|[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(tuple(token[1:-1].split()) if token[0] == "[" else token)
    return stack[0][0]


class Function:
    def __init__(self, kind, pointer):
        self.kind = kind
        self.lines = [f"%{name} = load {spell(kind)}, {pointer} %{name}.at" for name in "abc"]
        self.known = {}

    def add(self, text, kind):
        if text not in self.known:
            self.known[text] = f"%v{len(self.lines)}"
            self.lines.append(f"{self.known[text]} = {text}")
        return self.known[text], kind

    def value(self, tree):
        """A name and its type, or a constant and None."""
        if not isinstance(tree, list):
            return (f"%{tree}", self.kind) if tree in ("a", "b", "c") else (tree, None)
        head, *rest = tree
        values = [self.value(item) for item in rest]
        kind = next((kind for _, kind in values[head == "select":][:1 if head == "insert" else 3] if kind), self.kind)
        return self.operation(head, values, kind)

    def operation(self, head, values, kind):
        lanes, element = shape(kind)

        def typed(index, as_kind=kind):
            text, own = values[index]
            return f"{spell(own)} {text}" if own else f"{spell(as_kind)} {constant(text, as_kind)}"

        op, _, result = head.partition(":")
        if op == "@is.fpclass":
            return self.add(f"call i1 @llvm.is.fpclass.{kind}({typed(0)}, {typed(1, 'i32')})", "i1")
        if op == "@ldexp":
            return self.add(f"call {spell(kind)} @llvm.ldexp.{kind}.i32({typed(0)}, {typed(1, 'i32')})", kind)
        if op == "@frexp":
            pair = f"{{ {spell(kind)}, i32 }}"
            both, _ = self.add(f"call {pair} @llvm.frexp.{kind}.i32({typed(0)})", None)
            return self.add(f"extractvalue {pair} {both}, {values[1][0]}", kind if values[1][0] == "0" else "i32")
        if op.startswith("@"):
            arguments = ", ".join(map(typed, range(len(values)))) + FLAGGED.get(op[1:], "")
            suffix = f"{result}.{kind}" if result else kind
            return self.add(f"call {spell(result or kind)} @llvm.{op[1:]}.{suffix}({arguments})", result or kind)
        op = op.replace(".", " ")
        if result:
            return self.add(f"{op} {typed(0)} to {spell(result)}", result)
        if op == "extract":
            return self.add(f"extractelement {typed(0)}, {typed(1, 'i32')}", element)
        if op == "insert":
            return self.add(f"insertelement {typed(0)}, {typed(1, element)}, {typed(2, 'i32')}", kind)
        if op == "shuffle":
            return self.add(f"shufflevector {typed(0)}, {typed(1)}, {typed(2, f'v{lanes}i32')}", kind)
        if op in ("select", "fneg"):
            return self.add(f"{op} {', '.join(map(typed, range(len(values))))}", kind)
        right = values[1][0] if values[1][1] else constant(values[1][0], kind)
        truth = f"v{lanes}i1" if lanes else "i1"
        return self.add(f"{op} {typed(0)}, {right}", truth if "cmp" in op else kind)


def lane_format(kind):
    element = shape(kind)[1]
    return f"{{ i32 {int(element[1:]) // 8}, i32 {int(element[0] == 'f')} }}"


def statements(kind, text, pointer="ptr"):
    """What computes an expression from %a.at, %b.at and %c.at into %out, and the type of its result."""
    function = Function(kind, pointer)
    value, result = function.value(parse(text))
    return "\n  ".join([*function.lines, f"store {spell(result)} {value}, {pointer} %out", "ret void"]), result


def module(cases):
    """For (type, expression) pairs: the functions, and their table, which tests/targets/mips/expressions.c walks."""
    functions, rows = [], []
    for number, (kind, text) in enumerate(cases):
        body, result = statements(kind, text)
        functions.append(f"define void @f{number}(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) {{\n  {body}\n}}")
        rows.append(f"%case {{ ptr @f{number}, %lanes {lane_format(kind)}, %lanes {lane_format(result)} }}")
    return "\n".join(["%lanes = type { i32, i32 }", "%case = type { ptr, %lanes, %lanes }", *functions,
                      f"@case_count = constant i32 {len(rows)}",
                      f"@cases = constant [{len(rows)} x %case] [{', '.join(rows)}]\n"])
