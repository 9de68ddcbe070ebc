"""Reads the plain parts of a value in one tight loop, which is all that most trees need.

It works on the stack of `reading.py`, and visits parts in the same order. It stops before the first
part that is anything but usual, with the stack as `reading.py` would have left it. That module
reads the part, or explains what is wrong with it, and skims again.

No Python code runs meanwhile, so objects need no references and rows stay where they are.
"""

from .containers import (
    has_class,
    met_before,
    open_box,
    open_sequence,
    place_sequence,
    remember_open,
)
from .layouts import FLOAT_WORD, SIZE_WORD
from .leaves import read_leaf
from .records import (
    ABSENT,
    Action,
    Call,
    Form,
    Frame,
    MarshallerRecord,
    NativeObject,
    Step,
    Variant,
)
from .rows import dict_row, frame_row, is_small, items_row, record_row, small_integer
from .state import SLOTS, allocate, close, next_frame, owned
from .words import WORD, Word, c, inlined, rarely, routine

_HEADER = NativeObject.SIZE


@routine
def skim(call: Call) -> None:
    """Read on from the top frame, which is left for the caller to close."""
    first = call.top
    _take_up(first)
    if not first.row:
        return
    _advance(call, first)
    # Python code may run next, so each new frame's object needs an owner.
    frame = call.top
    while frame != first:
        if frame.after != frame:
            frame.header = 0
        former = frame.parent.held
        frame.parent.held = owned(frame.subject)
        c.Py_DecRef(former)  # Only the first frame has one, so this comes last.
        frame = frame.parent


@routine
def _take_up(frame: Frame) -> None:
    """Prepare to go on with a frame that `push` made."""
    frame.row = frame_row(frame)
    frame.after = frame
    if frame.marshaller.form == Form.RECORD:
        frame.step = frame.marshaller.steps + frame.position * Step.SIZE
        frame.item = 0
    else:
        frame.step = frame.marshaller.steps + Step.SIZE
        frame.item = frame.position - 1


@routine
def _advance(call: Call, first: Frame) -> None:
    frame = first
    step = frame.step
    row = frame.row
    base = frame.base
    while True:
        if step.action >= Action.END:
            if step.action == Action.NEXT and frame.item + 1 < frame.limit:
                frame.item += 1
                row = frame.row + frame.item * WORD
                base = frame.base + frame.item * step.size
                step -= Step.SIZE
            else:
                if frame.after != frame:
                    frame = frame.after
                elif frame == first:
                    frame.position = frame.limit
                    call.top = frame
                    return
                else:
                    close(call, frame)
                    frame = frame.parent
                step = frame.step
                row = frame.row
                base = frame.base
                continue

        part = (row + step.part_at)[0]
        if rarely(not part):
            break
        case = step
        while case.part_class != part.ob_type and case.otherwise:
            case = case.otherwise
        if case.tag_at != ABSENT:
            (base + case.tag_at)[0] = case.tag_word
        leaf = base + case.leaf_at
        if case.action == Action.FLOAT:
            leaf[0] = part[FLOAT_WORD]
            step += Step.SIZE
            continue
        if case.action == Action.WORD:
            leaf[0] = case.word
            step += Step.SIZE
            continue
        if case.action == Action.INTEGER and is_small(part):
            leaf[0] = small_integer(part)
            step += Step.SIZE
            continue

        frame.step = step + Step.SIZE
        frame.position = step.parts_begun + frame.item
        marshaller = case.part_marshaller
        if case.action == Action.NODE:
            shared = part.ob_refcnt > frame.most_references
            if rarely(shared):
                call.top = frame
                leaf[0] = met_before(call, marshaller, part)
                if leaf[0]:
                    step += Step.SIZE
                    continue
            row = record_row(marshaller, part)
            if rarely(not row):
                break
            box = leaf[0] = allocate(call, case.size)
            box.count_and_tag = case.word
            box.described_by = case.box_descriptor
            base = box + SLOTS
            frame = _descend(call, frame, marshaller, part, row, base, marshaller.arity)
            step = marshaller.steps
            if rarely(shared):
                remember_open(call, frame, marshaller, box)
                frame.after = frame
        elif case.action == Action.RECORD or case.action == Action.KEYS:
            is_dict = case.action == Action.KEYS
            row = dict_row(call, marshaller, part) if is_dict else record_row(marshaller, part)
            if rarely(not row):
                break
            is_alone = part.ob_refcnt <= frame.most_references
            frame = _descend(call, frame, marshaller, part, row, base, marshaller.arity)
            frame.most_references = is_alone
            step = marshaller.steps
        elif case.action == Action.ITEMS and part.ob_refcnt <= frame.most_references:
            length = part[SIZE_WORD]
            header = allocate(call, _HEADER + length * marshaller.width)
            header.described_by = marshaller.descriptor
            header.length = length
            header.elements = header + _HEADER
            place_sequence(marshaller, base, header, length)
            step += Step.SIZE
            if length:
                row = items_row(marshaller, part)
                base = header + _HEADER
                frame = _descend(call, frame, marshaller, part, row, base, length)
                step = marshaller.steps
        else:
            call.top = frame
            if rarely(not _read_other(call, step.general, part, base)):
                break
            frame = call.top
            step = frame.step
            row = frame.row
            base = frame.base
    frame.position = step.parts_begun + frame.item - 1
    call.top = frame


@routine
def find_variant(union: MarshallerRecord, value: Word) -> Variant:
    """The variant that a value's class or identity tells, or else the one that ends the list."""
    variant = union.variants
    while variant.variant_key != value.ob_type:
        if not variant.variant_key:
            variant = union.members
            while variant.variant_key and variant.variant_key != value:
                variant += Variant.SIZE
            break
        variant += Variant.SIZE
    return variant


@inlined
@routine
def _descend(
    call: Call,
    parent: Frame,
    marshaller: MarshallerRecord,
    value: Word,
    row: Word,
    base: Word,
    limit: Word,
) -> Frame:
    """Push a frame that needs no closing. Its step and position are written when it is left."""
    frame = next_frame(call, parent)
    frame.marshaller = marshaller
    frame.subject = value
    frame.row = row
    frame.base = base
    frame.limit = limit
    frame.item = 0
    frame.most_references = 1
    frame.after = parent.after if parent.position == parent.limit else parent
    return frame


@routine
def _read_other(call: Call, marshaller: MarshallerRecord, value: Word, base: Word) -> Word:
    """Read any leaf, or open what must be remembered or watched. False if that cannot be done."""
    parent = call.top
    if marshaller.form == Form.UNION:
        variant = find_variant(marshaller, value)
        if not variant.variant_key:
            return False
        if not marshaller.boxed and marshaller.at != ABSENT:
            (base + marshaller.at)[0] = variant.variant_tag
        marshaller = marshaller.children[variant.variant_tag]
    shared = value.ob_refcnt > parent.most_references
    if marshaller.form == Form.BOX and has_class(marshaller, value):
        open_box(call, marshaller, value, base, shared)
    elif marshaller.form == Form.SEQUENCE and value.ob_type == marshaller.usual_class:
        if not open_sequence(call, marshaller, value, base, shared, value[SIZE_WORD]):
            return False
    else:
        return read_leaf(call, marshaller, value, base)
    if call.top != parent:
        _take_up(call.top)
    return True
