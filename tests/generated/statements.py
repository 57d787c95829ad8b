"""Random effects and control flow."""
from generated import arithmetic, movement
from generated.expressions import ROOM, Expressions, is_integer
from generated.program import I1, I8, I16, I32, I64, Aggregate, Operation, Pointer, Value, constant, shaped_like
from generated.regions import size_of
from support.values import DOUBLE, FLOAT, HALF, Int, Vector

ARRAY = 288  # bytes at the start of a record, which loops index from the middle


def dominators(successors):
    """The nearest one of each node. Every node but the first has a predecessor before it."""
    nodes = range(len(successors))
    sets = [{0}] + [set(nodes) for _ in nodes[1:]]
    for _ in nodes:
        for node in nodes[1:]:
            sets[node] = {node} | set.intersection(*(sets[each] for each in nodes if node in successors[each]))
    return [max(sets[node] - {node}, default=None) for node in nodes]


class Statements(Expressions):
    def __init__(self, plan, record):
        super().__init__(plan, record)
        self.scopes = []  # the last block of each, and its values
        self.arrays = []  # the local ones that are alive, each with its type and length
        self.result = None  # its type
        self.counters = []  # of the loops around, each with its least and greatest value

    def statements(self, count, nesting):
        simple = [self.computation] * 8 + [self.assignment] * 3 + [self.pick((
            self.run_of_stores, self.run_of_loads, self.block_operation, self.atomic, self.computation))]
        choices = simple + [self.call] * self.plan.calls + [self.array_access] * (8 * bool(self.counters))
        choices += [self.element_access] * (14 * bool(self.arrays))
        for _ in range(count):
            if nesting > 0 and self.chance(self.plan.flow):
                self.pick((self.graph, self.loop) * 4 + (self.early_return,))(nesting - 1)
            elif nesting > 0 and not self.arrays[1:] and self.chance(0.03):
                self.local_array(nesting)
            else:
                self.pick(choices)()

    def close_scope(self):
        self.scopes.append((self.block, self.made))
        self.made = []

    def observe_unused(self):
        """At the end of their scopes, so that they stay live. A few stay dead."""
        for self.block, values in self.scopes:
            for value in values:
                if self.chance(0.05 if value in self.used else 0.95):
                    self.observe(value)

    def computation(self):
        self.offer(self.make(self.pick(self.plan.types), self.pick((1, 2, 3)) if self.plan.is_deep else 1))

    # Memory

    def assignment(self):
        type = self.pick(self.plan.numbers) if self.chance(0.6) else self.pick((I8, I16, I32))
        if size_of(type) > ROOM or type.bits % 8:
            pointer = self.shift(self.record, self.plan.record.add(size_of(type)))
            self.store(self.value(type, 1), pointer)
            self.offer(self.load(type, pointer))
        elif isinstance(type, Vector) and type.element.bits % 8 == 0 and self.chance(0.1):
            pointer = self.address(size_of(type))
            self.emit(movement.masked_store(type, pointer.type), self.value(type, 1), pointer, self.number(I32, 1),
                      self.operand(shaped_like(type, I1), 1))
        else:
            self.store(self.operand(type, 1), self.address(size_of(type)))

    def pieces(self):
        """A type, a wider one, and for each piece its offset and its shift: in either order, or not quite."""
        type, count = self.pick((I8, I8, I16, I32)), self.pick((2, 2, 3, 4, 4, 8))
        count = min(count, 128 // type.bits)
        shifts = [index * type.bits for index in range(count)][::self.pick((1, -1))]
        pieces = [(index * size_of(type), shift) for index, shift in enumerate(shifts)]
        if self.chance(0.2):
            pieces[-1] = (self.rng.randrange(8), self.pick(shifts))
        if self.chance(0.3):
            self.rng.shuffle(pieces)
        return type, Int(max(self.pick((16, 32)), 1 << (count * type.bits - 1).bit_length())), pieces

    def run_of_stores(self):
        (type, wide, pieces), base, source = self.pieces(), self.address(16), self.address(16)
        whole = self.value(wide, 1)
        part = self.pick((lambda *_: constant(type, self.any_bits(type)),
                          lambda _, shift: self.resize(self.apply("lshr", whole, shift), type, "zext"),
                          lambda offset, _: self.load(type, self.shift(source, offset))))
        values = [part(*piece) for piece in pieces] if self.chance(0.5) else None
        for index, piece in enumerate(pieces):
            self.store(values[index] if values else part(*piece), self.shift(base, piece[0]))
            if self.chance(0.08):
                self.pick((self.assignment, self.run_of_loads))()

    def run_of_loads(self):
        (type, wide, pieces), base, whole = self.pieces(), self.address(16), None
        for offset, shift in pieces:
            part = self.resize(self.load(type, self.shift(base, offset)), wide, "sext" if self.chance(0.05) else "zext")
            part = self.apply("shl", part, shift) if shift else part
            whole = self.apply("or", *[whole, part][::self.pick((1, -1))]) if whole else part
            if self.chance(0.08):
                self.assignment()
        self.offer(whole)

    def block_operation(self):
        length, destination = self.below(self.pick((I32, I64)), 33, 0), self.address(32)
        if self.chance(0.3):
            self.emit(movement.fill(destination.type, length.type), destination, self.operand(I8, 0, 0.6), length)
        else:
            source = self.address(32) if self.chance(0.6) else self.shift(self.record, self.pick((128, 130, 133)))
            name = "memmove" if self.chance(0.9) else "memcpy"
            self.emit(movement.copy(name, destination.type, source.type, length.type), destination, source, length)

    def atomic(self):
        type, (area, size) = self.pick((I8, I16, I32, I32, I64, HALF, FLOAT, DOUBLE)), self.pick(self.areas)
        pointer = self.shift(area if size > ROOM else self.record, size_of(type) * self.rng.randrange(4))
        # The emulator takes no flat atomic on private memory, and compilers guard only those of 64 bits.
        if pointer.type.space and (pointer.type.space != 5 or type.bits == 64) and self.chance(0.3):
            pointer = self.emit(movement.cast_pointer(pointer.type, Pointer()), pointer)
        if not is_integer(type) or self.chance(0.7):
            names = movement.ATOMIC_UPDATES if is_integer(type) else movement.FLOAT_UPDATES
            operation = movement.atomic(self.pick(list(names)), type, pointer.type)
            self.offer(self.emit(operation, pointer, self.operand(type, 1)))
        else:
            guess = self.load(type, pointer) if self.chance(0.5) else self.operand(type, 0)
            self.offer(self.emit(movement.compare_and_swap(type, pointer.type), pointer, guess, self.operand(type, 1)))

    # Calls

    def call(self, result=None, offers=True):
        signature = self.plan.callee(result)
        if signature is None:
            return None
        callees = [Value(Pointer(), name, name) for name in signature.names]
        callee = callees[0]
        if len(callees) > 1:
            callee = self.emit(movement.select(I1, Pointer()), self.value(I1, 1), *callees)
        arguments = [self.record]
        for type, _, copied in signature.parameters[1:]:
            arguments.append(self.private_copy(copied) if copied else self.operand(type, self.chance(0.2), 0.15))
        is_tail = not any(isinstance(type, Pointer) for type, _, _ in signature.parameters[1:]) and self.chance(0.7)
        text = f"{'tail ' * is_tail}call " + signature.text("$0", [f"${index + 1}" for index in range(len(arguments))])
        value = self.emit(Operation(signature.result, f"$r = {text}", None, has_effect=True), callee, *arguments)
        return self.offer(value) if offers else value

    # The stack

    def allocate(self, size):
        """At the very start, where no restoring of the stack frees it."""
        dialect = self.plan.dialect
        pointer = self.emit(movement.allocate(dialect.pointer(5), size, self.pick((16, 16, 64)), dialect.order))
        self.blocks["b0"].instructions.insert(0, self.block.instructions.pop())
        return pointer

    def private_copy(self, size):
        """An alloca with the start of the array in it."""
        return self.initialize(self.allocate(size), size)

    def local_array(self, nesting):
        """An array of one type, perhaps with a lifetime or on a stack that grows, for the statements that follow."""
        dialect, count = self.plan.dialect, self.pick((1, 2, 3, 4, 4, 8))
        type = self.pick([each for each in (I8, I32, I32, *self.plan.numbers) if each.bits in (8, 16, 32, 64, 128)])
        size, stack, way = count * size_of(type), dialect.pointer(5), self.rng.random()
        if way < 0.25:
            top, length = self.emit(movement.save_stack(stack)), self.apply("and", self.value(I32, 0), 0x7f)
            pointer = self.emit(movement.allocate_dynamically(stack, I32, self.pick((16, 64)), dialect.order),
                                self.apply("add", length, size))
        else:
            pointer = self.allocate(size)
        if way > 0.6:
            self.emit(movement.lifetime("start", stack), self.number(I64, -1), pointer)
        for index in range(count):
            self.store(self.operand(type, 0), self.shift(pointer, index * size_of(type)))
        self.arrays.append((pointer, type, count))
        self.statements(self.pick((2, 3)), nesting)
        self.observe(self.load(type, self.element()))
        self.arrays.pop()
        if way < 0.25:
            self.emit(movement.restore_stack(stack), top)
        elif way > 0.6:
            self.emit(movement.lifetime("end", stack), self.number(I64, -1), pointer)

    def element(self, array=None):
        pointer, type, count = array or self.arrays[-1]
        index = self.below(self.pick((I32, I64)), count, 0)
        return self.emit(movement.offset(pointer.type, index.type, size_of(type)), pointer, index)

    def element_access(self):
        _, type, _ = array = self.pick(self.arrays)
        type = type if self.chance(0.85) else I8
        if self.chance(0.5):
            self.offer(self.load(type, self.element(array)))
        else:
            self.store(self.operand(type, 1), self.element(array))

    def initialize(self, pointer, size):
        self.emit(movement.copy("memcpy", pointer.type, self.record.type, I32), pointer, self.record,
                  self.number(I32, size))
        return pointer

    # Control flow

    def branch(self, operand, *targets, cases=()):
        self.used.add(operand)
        self.block.operand, self.block.cases = operand, cases
        self.block.targets = tuple(target.label for target in targets)

    def branch_either_way(self, condition, if_true, if_false):
        if self.chance(0.15):
            self.branch(self.apply("xor", condition, 1), if_false, if_true)
        else:
            self.branch(condition, if_true, if_false)

    def early_return(self, _nesting):
        leaving, staying = self.new_block(), self.new_block()
        self.branch_either_way(self.apply("and", self.value(I1, 1), self.value(I1, 1)), leaving, staying)
        self.block, pool, outer, self.made = leaving, dict(self.pool), self.made, []
        self.statements(self.pick((0, 1)), 0)
        leaving.operand = self.result and self.operand(self.result, 0)
        self.close_scope()
        self.block, self.pool, self.made = staying, pool, outer

    def phi(self, type):
        result = self.new_value(type)
        self.block.phis[result] = {}
        return result

    def pass_on(self, target, phi, value):
        self.used.add(value)
        target.phis[phi][self.block.label] = value

    def edges(self, count):
        """A graph with one exit, its last node. Only a node's last successor is sure to be later."""
        successors = [[self.rng.randrange(node + 1, count)] for node in range(count - 1)] + [[]]
        for node in range(1, count):
            if self.chance(0.4) or not any(node in each for each in successors):
                successors[self.rng.randrange(node)].append(node)
        for _ in range(self.pick((0, 0, 1, 2, 3))):
            successors[self.rng.randrange(1, count - 1)].insert(0, self.rng.randrange(1, count - 1))
        for node, targets in enumerate(successors[:-1]):
            later = [index for index, target in enumerate(targets) if target > node]
            targets.append(targets.pop(later[-1]))
        return successors

    def switch(self, targets, allowed):
        type = self.pick((I8, I16, I32, I32, I32, I64, Int(5), Int(40), Int(70)))
        count, stride = len(targets) - 1 + self.pick((0, 1, 4, 9)), self.pick((1, 2, 5))
        first = self.any_number(type.bits) if self.chance(0.5) else 0
        selector = self.apply("add", self.apply("and", self.value(type, 1), self.pick((3, 7, 15))), first - 1)
        if self.chance(0.2):
            selector = self.value(type, 1)
        numbers = [self.any_number(type.bits) if self.chance(0.1) else first + index for index in range(count * stride)]
        numbers = list(dict.fromkeys(number % (1 << type.bits) for number in self.rng.sample(numbers, count)))
        if allowed:
            spare = next(number for number in range(32) if number not in numbers)
            selector = self.emit(movement.select(I1, type), allowed, selector, self.number(type, spare))
        arms = (targets[:-1] + [self.pick(targets) for _ in numbers])[:len(numbers)]
        self.branch(selector, *arms, targets[-1], cases=tuple(numbers))

    def leave(self, targets, allowed):
        """Goes to the last target unless `allowed`, if that is given."""
        if len(targets) == 1:
            self.branch(None, *targets)
        elif len(targets) > 2 or self.chance(0.1):
            self.switch(targets, allowed)
        else:
            condition = allowed if allowed and self.chance(0.4) else self.value(I1, 2)
            self.branch_either_way(self.apply("and", condition, allowed) if allowed else condition, *targets)

    def graph(self, nesting):
        """Any graph, reducible or not. Each backward edge burns fuel."""
        successors = self.edges(self.pick((3, 3, 4, 4, 5, 7)))
        parents, is_cyclic = dominators(successors), any(min(each) <= node for node, each in enumerate(successors[:-1]))
        heads, ends, outer = [self.block] + [self.new_block() for _ in successors[1:]], [], self.made
        for node, targets in enumerate(successors):
            fuel = allowed = None
            if node:
                self.block, self.pool = heads[node], dict(ends[parents[node]][1])
                self.made = [] if targets else outer
                fuel = self.phi(I32) if is_cyclic and targets else None
                for _ in range(self.pick((0, 1, 2, 3)) * self.plan.phis):
                    self.offer(self.phi(self.pick(self.plan.types)))
            elif is_cyclic:
                fuel = self.apply("add", self.apply("and", self.operand(I32, 0), 3), 2)
            if node and targets:
                self.statements(self.pick((0, 1, 1, 2)), nesting)
            if targets and min(targets) <= node:
                allowed = self.apply("sgt", fuel := self.apply("add", fuel, -1), 0)
            if targets:
                self.leave([heads[target] for target in targets], allowed)
            ends.append((self.block, self.pool, self.made, fuel))
        for node, targets in enumerate(successors[:-1]):
            self.block, pool, self.made, fuel = ends[node]
            self.pool = dict(pool)
            for target in dict.fromkeys(targets):
                for index, phi in enumerate(heads[target].phis):
                    is_fuel = index == 0 and is_cyclic and successors[target]
                    self.pass_on(heads[target], phi, fuel if is_fuel else self.doubtful(phi.type, 0))
            if node:
                self.close_scope()
        self.block, self.pool, self.made, _ = ends[-1]

    def loop_bounds(self, type, step):
        """The first and last value of a counter, and the range of the first if it is small."""
        trips = self.number(type, self.rng.randrange(1, 6))
        if self.chance(0.6):
            trips = self.apply("add", self.apply("and", self.value(type, 0), 3), 1)
        way, first = self.rng.random(), self.pick((0, 0, 1, 5, -3))
        if way < 0.45:
            start, known = self.number(type, first), (first, first)
        elif way < 0.7:
            start, known = self.apply("and", self.value(type, 0), 3), (0, 3)
        else:
            edge = self.pick((0, 128, 1 << 31, 1 << 32, 1 << (type.bits - 1))) - step * self.rng.randrange(6)
            start, known = self.number(type, edge) if self.chance(0.6) else self.value(type, 0), None
        return start, self.apply("add", start, self.apply("mul", trips, step)), known

    def loop_test(self, counter, end, step):
        order = ("slt", "ult", "sle") if step > 0 else ("sgt", "ugt", "sge")
        if self.chance(0.15):
            type, extension = self.pick((I16, I32, I64)), self.pick(("zext", "sext"))
            counter, end = self.resize(counter, type, extension), self.resize(end, type, extension)
        if self.chance(0.25):
            return self.apply("eq", counter, end), True
        return self.apply(self.pick(("ne", "ne", *order)), counter, end), False

    def loop(self, nesting):
        """A counted loop, tested at its top or bottom, with sums, a walking pointer and perhaps a second exit."""
        type, step = self.pick((I8, I16, I32, I32, I32, I32, I64, I64, Int(33))), self.pick((1, 1, 1, -1, -1, 2, 3, -2))
        start, end, known = self.loop_bounds(type, step)
        stride = self.pick((1, 2, 4, 8, -4, 12))
        firsts = [start, self.shift(self.record, ARRAY // 2)]
        firsts += [self.operand(self.pick(self.plan.types), 0) for _ in range(self.pick((1, 1, 2)) * self.plan.phis)]
        before, header, after = self.block, self.new_block(), self.new_block()
        self.branch(None, header)
        self.block = header
        counter, walker, *carried = phis = [self.phi(value.type) for value in firsts]
        for phi in (counter, *carried):
            self.offer(phi)
        exit_test, early = self.pick(("top", "bottom", "bottom", "bottom", "pointer")), None
        outer, pool = self.made, dict(self.pool)
        if exit_test == "top" or self.chance(0.2):
            test, is_exit = self.loop_test(counter, end, step) if exit_test == "top" else (self.value(I1, 2), True)
            early, pool, self.made = self.new_block(), dict(self.pool), []
            self.branch(test, *[early, after][::-1 if is_exit else 1])
            self.block = early
        low, high = known or (0, 0)
        index = counter if known else self.apply("sub", counter, start)
        self.counters.append((index, low + min(0, 6 * step), high + max(0, 6 * step), counter, walker))
        self.statements(self.pick((1, 2, 3)), nesting)
        self.counters.pop()
        nexts = [self.offer(self.apply("add", counter, step)), self.shift(walker, stride), *map(self.fold, carried)]
        if exit_test == "top":
            self.branch(None, header)
        else:
            test, is_exit = self.loop_test(self.pick((nexts[0], nexts[0], counter)), end, step)
            if exit_test == "pointer":
                limit = self.shift(firsts[1], stride * self.rng.randrange(1, 6))
                test, is_exit = self.emit(movement.compare_pointers("eq", limit.type), nexts[1], limit), True
            self.branch_either_way(test, *[header, after][::-1 if is_exit else 1])
        for phi, first, following in zip(phis, firsts, nexts):
            header.phis[phi] = {before.label: first, self.block.label: following}
        self.used.update(firsts, nexts[:2])
        if early:
            self.close_scope()
            self.made, self.pool = outer + carried, pool
        self.block = after

    def fold(self, phi):
        """The next value of a loop's variable, which mostly depends on every turn."""
        type = phi.type
        if isinstance(type, (Aggregate, Pointer)) or self.chance(0.3):
            return self.value(type, self.pick((0, 1)))
        if is_integer(type):
            return self.offer(self.apply(self.pick(("add", "add", "xor", "sub")), phi, self.operand(type, 1, 0.2)))
        return self.offer(self.emit(arithmetic.floating("fadd", type), phi, self.value(type, 1)))

    def affine(self, index, low, high):
        """A linear function of a counter and perhaps of others, and its range."""
        for _ in range(self.pick((0, 1, 1, 2, 3))):
            way, number = self.rng.randrange(6), self.pick((1, 2, 3, -1, -2))
            if way == 0:
                index, low, high = self.apply("add", index, number), low + number, high + number
            elif way == 1:
                index, (low, high) = self.apply("mul", index, number), sorted((low * number, high * number))
            elif way == 2:
                index, low, high = self.apply("or", self.apply("shl", index, 1), number & 1), 2 * low, 2 * high + 1
            elif way == 3:
                other, least, most, *_ = self.pick(self.counters)
                index = self.apply("sub", index, self.resize(other, index.type, "sext"))
                low, high = low - most, high - least
            elif way == 4:
                index, high = self.apply("add", index, self.apply("and", self.value(index.type, 0), 3)), high + 3
            else:
                index = self.resize(index, self.pick((I32, I64)), "zext" if low >= 0 and self.chance(0.6) else "sext")
        return index, low, high

    def array_access(self):
        index, low, high, counter, pointer = self.pick(self.counters)
        type = self.pick([each for each in (I8, I16, I32, I32, I64, FLOAT, DOUBLE, *self.plan.numbers)
                          if each.bits % 8 == 0 and each.bits <= 128])
        way = self.rng.random()
        if way < 0.7:
            index, low, high = self.affine(index, low, high)
            strides = [each for each in (1, 2, 4, 8, 12, size_of(type)) if each * max(-low, high) <= 128]
            if not strides:
                self.offer(index)
                return
            pointer = self.emit(movement.offset(self.record.type, index.type, self.pick(strides)),
                                self.shift(self.record, ARRAY // 2), index)
        elif way < 0.85:  # a narrow index, which may wrap
            extension = self.pick(("zext", "sext"))
            index = self.resize(self.resize(self.apply("add", counter, self.any_number(8)), I8, ""), I32, extension)
            base = self.shift(self.record, 128 * (extension == "sext"))
            pointer = self.emit(movement.offset(base.type, I32), base, index)
        else:
            pointer = self.shift(pointer, self.pick((0, 0, 4, -8)))
        if self.chance(0.5):
            self.offer(self.load(type, pointer))
        else:
            self.store(self.operand(type, 1, 0.1), pointer)
