"""The C structs that the converter reads: its own, and those of CPython, NumPy and the runtime."""

from enum import IntEnum

from .words import Record, Word

ABSENT = -1
"""In place of an offset, size or stride that a marshaller does not have."""


class Form(IntEnum):
    """The kinds of marshaller. `marshallers.py` describes each."""

    FLOAT = 0
    INTEGER = 1
    BOOLEAN = 2
    STRING = 3
    CONSTANT = 4
    RECORD = 5
    UNION = 6
    BOX = 7
    SEQUENCE = 8
    ARRAY = 9
    ADAPTER = 10
    OBJECT = 11


class Access(IntEnum):
    """How the parts of a Python object are reached."""

    ATTRIBUTE = 0
    KEY = 1
    LIST = 2
    TUPLE = 3


class Storage(IntEnum):
    """Where an object has its parts. See `layouts.py`."""

    UNKNOWN = 0
    SLOTS = 1
    VALUES = 2
    TUPLE = 3
    LIST = 4


class Action(IntEnum):
    """What a `Step` does."""

    GENERAL = 0
    FLOAT = 1
    WORD = 2
    """Store a word that is always the same, such as the box of None."""
    INTEGER = 3
    NODE = 4
    """Make an immutable box, and enter the record that it holds."""
    RECORD = 5
    KEYS = 6
    """Enter a dict that has just the record's keys, in order."""
    ITEMS = 7
    """Make and enter an immutable sequence."""
    END = 8
    NEXT = 9
    """Go back a step for the next item, if there is one."""


class MarshallerRecord(Record):
    """One entry of the table that drives the converter. Offsets count from a frame's `base`."""

    form: Word
    source: Word
    """The `Marshaller` that this was made from."""
    at: Word
    """The offset of the number, tag or pointer."""
    width: Word
    """The bytes of the number, of the box's contents or of one element."""
    cls: Word
    """The value's class; an array's dtype; a constant itself; a union's dict of tags."""
    subclasses: Word
    """Type flags, any of which also makes a class acceptable."""
    exact: Word
    access: Word
    arity: Word
    children: Word
    names: Word
    absent: Word
    """The attributes that an instance must not have of its own. A zero ends them."""
    has_absent: Word
    mutable: Word
    guarded: Word
    """For an array, whether the code never writes it without a test that it is writeable."""
    shareable: Word
    linked: Word
    """For a box, whether the code allows a cycle through it."""
    boxed: Word
    """For a union, whether the tag is in the object. For a box, whether it is an array of one."""
    tag: Word
    descriptor: Word
    smallest: Word
    largest: Word
    offset_at: Word
    capacity_at: Word
    rank: Word
    axes: Word
    steps: Word
    """How `skimming.py` reads the parts."""
    usual_class: Word
    """The class whose layout is known, or 0."""
    storage: Word
    places: Word
    """For each part, its position in the row of pointers that `storage` names."""
    row_at: Word
    """The offset of that row, if it lies within the object."""
    shared_keys: Word
    """The keys of a `__dict__` whose values lie as `places` says."""
    variants: Word
    """For a union, a `Variant` for each class that tells its tag."""
    members: Word
    """The same for single objects, such as an enum's members."""


class Variant(Record):
    """An entry in a list, which a key of 0 ends."""

    variant_key: Word
    variant_tag: Word


class Step(Record):
    """How to read one part if it has a certain class. `steps.py` makes them."""

    action: Word
    part_at: Word
    """Its offset in the row."""
    part_class: Word
    otherwise: Word
    """The step to try for another class. The last in this chain is `GENERAL`, and takes any."""
    tag_at: Word
    tag_word: Word
    leaf_at: Word
    word: Word
    """What a `WORD` stores, or the first word of a `NODE`."""
    size: Word
    """The bytes of a `NODE`, or of each item before a `NEXT`."""
    box_descriptor: Word
    part_marshaller: Word
    """That of the record or sequence to enter."""
    parts_begun: Word
    general: Word
    """The part's own marshaller."""


class Axis(Record):
    """One dimension of an array or sequence. Each size and stride is a leaf or is fixed."""

    size_at: Word
    fixed_size: Word
    stride_at: Word
    fixed_stride: Word


class PlanRecord(Record):
    """How to call one function."""

    caller: Word
    entry: Word
    frame_size: Word
    parameters: Word
    result: Word
    written: Word
    """For each parameter, whether the function may write memory that it leads to."""
    writes: Word
    restores: Word
    """Whether the caller must not see those writes, except in `state_marshaller`."""
    state_marshaller: Word
    """If not 0, it reads from the arguments those that the caller sees written all the same."""
    returns_memory: Word
    pauses: Word
    """Whether the call gives its result at a `core.pause`, and keeps using its arguments."""
    for_graphs: Word
    """Whether the code was compiled for a cycle, so that a tree should have other code."""
    disown: Word
    """The runtime's routine that gives up an array's block."""


class Call(Record):
    """All the state of one conversion."""

    kept: Word
    """A list that owns every object and every byte that the call needs. First come its notes."""
    free: Word
    cleared: Word
    """The arena's bytes are zero from `free` to here. Its chunk goes on to `end`."""
    end: Word
    chunk_size: Word
    top: Word
    bottom: Word
    """A frame below the first. The stack is empty when it is the top."""
    memo: Word
    memo_mask: Word
    memo_count: Word
    views: Word
    view_count: Word
    watches: Word
    open_nodes: Word
    """How many linked boxes are being read, one inside another."""
    has_cycle: Word
    has_node: Word
    plan: Word
    state: Word


class Frame(Record):
    """A value whose parts are being converted. Frames are linked, and used again."""

    marshaller: Word
    subject: Word
    """The Python object that is being read."""
    held: Word
    """An owned reference: to the part being read, or to the object being built."""
    base: Word
    position: Word
    limit: Word
    most_references: Word
    """A part with more may be met again, other than through a remembered ancestor."""
    header: Word
    row: Word
    step: Word
    item: Word
    """While skimming, the index of a sequence's latest item, or 0 in a record."""
    after: Word
    """While skimming, the next frame with work to do; or this one, if it must be closed."""
    parent: Word
    child: Word


class MemoSlot(Record):
    """A slot of the memo."""

    key: Word
    qualifier: Word
    remembered: Word


class View(Record):
    """A NumPy array, and the object that stands for its memory."""

    low: Word
    high: Word
    array: Word
    array_marshaller: Word
    leaves: Word
    stand_in: Word
    origin: Word
    """The address in NumPy's memory of that object's first element."""
    parameter: Word
    shift: Word
    """If the function was given a copy of the memory, how far from the original that lies."""
    next_view: Word


class Watch(Record):
    """Memory of a mutable Python object, to be written back if it changes."""

    start: Word
    extent: Word
    snapshot: Word
    watched: Word
    """The Python object; 0 for a list's buffer, whose box is in the next watch."""
    watched_marshaller: Word
    home: Word
    changed: Word
    next_watch: Word


class NativeObject(Record):
    """See `docs/runtime.md`. A record's slots begin at `length`."""

    count_and_tag: Word
    described_by: Word
    length: Word
    elements: Word


class PythonObject(Record):
    ob_refcnt: Word
    ob_type: Word
    ob_fval: Word
    """Only in an `np.float64`, whose layout is part of NumPy's ABI."""


class PythonDict(Record):
    ob_refcnt: Word
    ob_type: Word
    ma_used: Word
    ma_version_tag: Word
    ma_keys: Word
    ma_values: Word


class NumpyArray(Record):
    """`PyArrayObject_fields`, which is part of NumPy's ABI."""

    ob_refcnt: Word
    ob_type: Word
    data: Word
    nd: Word
    dimensions: Word
    strides: Word
    base_object: Word
    descr: Word
    flags: Word
    weakreflist: Word
    buffer_info: Word
    mem_handler: Word


class NumpyDtype(Record):
    """The start of `PyArray_Descr`, which is part of the ABI of NumPy 2."""

    ob_refcnt: Word
    ob_type: Word
    typeobj: Word
    kind_and_number: Word
    descr_flags: Word
    elsize: Word
