/* ---- The rest is private ----

   A value that C holds is laid out as compiled code wants it, so passing it costs nothing. It lies
   in a block from malloc, after a count of its own; to compiled code it is immortal. When a call
   ends, what it made of its results is copied out of the context's heap into such blocks.

   To *pack* a value is to write its words into a row: the frame of a call, a record, or an array's
   element. The row gets references of its own. To *unpack* is to read them, borrowing. */
#ifndef TANOAK_RUNTIME
#define TANOAK_RUNTIME

#ifdef __GNUC__
#define TANOAK_ADD(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_ACQ_REL)
#else
#define TANOAK_ADD(place, amount) ((place) += (amount))
#endif

/* The counts that compiled code leaves alone. */
enum { TANOAK_BORROWED = 0, TANOAK_HELD = -1, TANOAK_MOVED = -2 };
/* The words of a descriptor. */
enum { TANOAK_IS_ARRAY = 0, TANOAK_STRIDE = 1, TANOAK_POINTERS_END = 3, TANOAK_POINTERS = 8 };

struct tanoak_object {
    int32_t count, tag;
    const int64_t *descriptor;
};

typedef struct tanoak_array {
    tanoak_object header;
    int64_t length;
    char *elements;
} tanoak_array;

typedef struct tanoak_block {
    int64_t references;
    tanoak_object *next; /* In a list of objects that wait to be visited. */
} tanoak_block;

/* An array argument, the bytes that it reaches, and the words that stand for it. */
typedef struct tanoak_view {
    const char *data, *start, *end;
    char *array, *offset; /* Only a memref has an offset. */
    bool is_borrowed;
} tanoak_view;

/* Only the arguments of a call have `views`; a constructor copies the caller's memory. */
typedef struct tanoak_packer {
    tanoak_status status;
    const char *fault;
    tanoak_view *views;
    int view_count;
} tanoak_packer;

static inline void tanoak_fail(tanoak_packer *packer, tanoak_status status, const char *fault) {
    if (packer->status == TANOAK_OK) {
        packer->status = status;
        packer->fault = fault;
    }
}

static inline void tanoak_put(char *word, const tanoak_object *object) {
    memcpy(word, &object, sizeof object);
}

static inline tanoak_object *tanoak_get(const char *word) {
    tanoak_object *object;
    memcpy(&object, word, sizeof object);
    return object;
}

static inline void tanoak_put_index(char *word, int64_t index) {
    memcpy(word, &index, sizeof index);
}

static inline int64_t tanoak_get_index(const char *word) {
    int64_t index;
    memcpy(&index, word, sizeof index);
    return index;
}

/* Objects */

static inline tanoak_block *tanoak_block_of(tanoak_object *object) {
    return (tanoak_block *)(void *)object - 1;
}

static inline int64_t tanoak_length(const tanoak_object *object) {
    return object->descriptor[TANOAK_IS_ARRAY] ? ((const tanoak_array *)object)->length : 1;
}

static inline char *tanoak_element(const tanoak_object *object, int64_t position) {
    if (!object->descriptor[TANOAK_IS_ARRAY]) return (char *)(uintptr_t)(object + 1);
    return ((const tanoak_array *)object)->elements + position * object->descriptor[TANOAK_STRIDE];
}

/* An array that the program never set, as in a `tensor.empty` of arrays, has no object. */
static inline void *tanoak_data(const tanoak_object *array, int64_t offset) {
    return array ? tanoak_element(array, offset) : NULL;
}

static inline int64_t tanoak_pointer_count(const tanoak_object *object) {
    return tanoak_length(object) * (object->descriptor[TANOAK_POINTERS_END] - TANOAK_POINTERS);
}

static inline char *tanoak_pointer(const tanoak_object *object, int64_t n) {
    int64_t each = object->descriptor[TANOAK_POINTERS_END] - TANOAK_POINTERS;
    return tanoak_element(object, n / each) + object->descriptor[TANOAK_POINTERS + n % each];
}

/* Its elements are copies of `source`, or zeros if that is NULL. */
static inline tanoak_object *tanoak_new(
    tanoak_packer *packer, const int64_t *descriptor, int tag, int64_t length, const void *source
) {
    size_t header = descriptor[TANOAK_IS_ARRAY] ? sizeof(tanoak_array) : sizeof(tanoak_object);
    size_t size = (size_t)length * (size_t)descriptor[TANOAK_STRIDE];
    tanoak_block *block = (tanoak_block *)calloc(1, sizeof *block + header + size);
    if (!block) {
        tanoak_fail(packer, TANOAK_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    tanoak_object *object = (tanoak_object *)(void *)(block + 1);
    block->references = 1;
    object->count = TANOAK_HELD;
    object->tag = tag;
    object->descriptor = descriptor;
    if (descriptor[TANOAK_IS_ARRAY]) {
        ((tanoak_array *)object)->length = length;
        ((tanoak_array *)object)->elements = (char *)object + header;
    }
    if (source && size) memcpy((char *)object + header, source, size);
    return object;
}

static inline tanoak_object *tanoak_retain(tanoak_object *object) {
    if (object) TANOAK_ADD(tanoak_block_of(object)->references, 1);
    return object;
}

/* Counts one reference less. After the last, the object joins the list `dead`. */
static inline tanoak_object *tanoak_drop(tanoak_object *object, tanoak_object *dead) {
    if (!object || TANOAK_ADD(tanoak_block_of(object)->references, -1)) return dead;
    tanoak_block_of(object)->next = dead;
    return object;
}

/* Were this inlined, GCC would take two releases of one object for a use after a free. */
#ifdef __GNUC__
__attribute__((noinline, unused))
#endif
static void tanoak_release(tanoak_object *object) {
    for (tanoak_object *dead = tanoak_drop(object, NULL); (object = dead) != NULL;) {
        dead = tanoak_block_of(object)->next;
        for (int64_t n = tanoak_pointer_count(object); n--;)
            dead = tanoak_drop(tanoak_get(tanoak_pointer(object, n)), dead);
        free(tanoak_block_of(object));
    }
}

/* What a constructor gives: its object, unless a part of it was refused. */
static inline tanoak_object *tanoak_finish(const tanoak_packer *packer, tanoak_object *object) {
    if (packer->status == TANOAK_OK) return object;
    tanoak_release(object);
    return NULL;
}

/* Packing */

static inline void tanoak_pack_object(tanoak_packer *packer, tanoak_object *object, char *word) {
    if (!object) tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "a value is NULL");
    tanoak_put(word, tanoak_retain(object));
}

/* The elements that an array reaches, counted from its `data`. */
typedef struct tanoak_span {
    int64_t first, length;
} tanoak_span;

/* `stated` has the type's sizes, or -1 for any. Without `strides`, the array is row-major. */
static inline tanoak_span tanoak_span_of(
    tanoak_packer *packer, int rank, const int64_t *sizes, const int64_t *stated,
    const int64_t *strides
) {
    tanoak_span span = {0, 1}, empty = {0, 0};
    bool is_empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (sizes[axis] < 0 || (stated[axis] >= 0 && sizes[axis] != stated[axis]))
            tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "an array's sizes do not fit its type");
        is_empty = is_empty || sizes[axis] <= 0;
    }
    for (int axis = 0; axis < rank && !is_empty; axis++) {
        int64_t stride = strides ? strides[axis] : span.length;
        double reach = (double)(sizes[axis] - 1) * (double)stride;
        if ((reach < 0 ? -reach : reach) + (double)span.length > 1e14) {
            tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "an array is too large");
            return empty;
        }
        int64_t step = (sizes[axis] - 1) * stride;
        span.first += step < 0 ? step : 0;
        span.length += step < 0 ? -step : step;
    }
    return is_empty ? empty : span;
}

static inline void tanoak_note_view(tanoak_packer *packer, tanoak_view view) {
    if (packer->views && view.start != view.end) packer->views[packer->view_count++] = view;
}

/* Only a memref has an `offset`. A tensor's object must hold its elements and no others. */
static inline void tanoak_pack_array(
    tanoak_packer *packer, const int64_t *descriptor, const void *data, tanoak_object *owner,
    tanoak_span span, char *array, char *offset
) {
    int64_t stride = descriptor[TANOAK_STRIDE];
    if (!data && span.length) tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "an array's data is NULL");
    if (packer->status != TANOAK_OK) return;
    const char *start = span.length ? (const char *)data + span.first * stride : NULL;
    const char *end = span.length ? start + span.length * stride : NULL;
    tanoak_view view = {(const char *)data, start, end, array, offset, false};
    if (owner) {
        int64_t skipped = stride ? ((const char *)data - tanoak_element(owner, 0)) / stride : 0;
        int64_t before = skipped + span.first, after = tanoak_length(owner) - before - span.length;
        if (span.length && (before < 0 || after < 0)) {
            tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "an array reaches outside its owner");
            return;
        }
        if (offset || (!before && !after)) {
            tanoak_put(array, tanoak_retain(owner));
            if (offset) tanoak_put_index(offset, skipped);
            tanoak_note_view(packer, view);
            return;
        }
    }
    if (span.length && descriptor[TANOAK_POINTERS_END] > TANOAK_POINTERS) {
        tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "an array is not as its constructor made it");
        return;
    }
    bool borrows = packer->views && span.length;
    tanoak_object *made = tanoak_new(packer, descriptor, 0, borrows ? 0 : span.length, start);
    tanoak_put(array, made);
    if (offset) tanoak_put_index(offset, -span.first);
    if (made && borrows) {
        made->count = TANOAK_BORROWED;
        ((tanoak_array *)made)->length = span.length;
        ((tanoak_array *)made)->elements = (char *)(uintptr_t)start;
        view.is_borrowed = true;
        tanoak_note_view(packer, view);
    }
}

/* Widens one array to cover another, if they overlap. */
static inline bool tanoak_join(tanoak_packer *packer, tanoak_object *kept, tanoak_object *other) {
    int64_t stride = kept->descriptor[TANOAK_STRIDE];
    intptr_t start = (intptr_t)tanoak_element(kept, 0), from = (intptr_t)tanoak_element(other, 0);
    intptr_t end = (intptr_t)tanoak_element(kept, tanoak_length(kept));
    intptr_t to = (intptr_t)tanoak_element(other, tanoak_length(other));
    if (kept == other || from >= end || start >= to) return false;
    if (kept->descriptor != other->descriptor || (from - start) % stride) {
        tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "memrefs overlap, but their elements differ");
        return false;
    }
    start = from < start ? from : start;
    ((tanoak_array *)kept)->elements = (char *)start;
    ((tanoak_array *)kept)->length = ((to > end ? to : end) - start) / stride;
    return true;
}

/* Refuses the overlaps that one object cannot stand for, and keeps only the views to be joined. */
static inline void tanoak_sift_views(tanoak_packer *packer) {
    tanoak_view *views = packer->views, *end = views + packer->view_count;
    for (tanoak_view *a = views; a < end; a++) {
        for (tanoak_view *b = views; b < end && a->offset; b++) {
            if ((uintptr_t)a->start >= (uintptr_t)b->end) continue;
            if ((uintptr_t)b->start >= (uintptr_t)a->end) continue;
            if (!b->offset) tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "a memref overlaps a tensor");
            if (a->is_borrowed != b->is_borrowed)
                tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "arrays overlap, but only one has an owner");
        }
    }
    packer->view_count = 0;
    for (tanoak_view *a = views; a < end; a++)
        if (a->offset && a->is_borrowed) views[packer->view_count++] = *a;
}

/* Compiled code knows that memrefs overlap only if they are one object. */
static inline void tanoak_join_views(tanoak_packer *packer) {
    tanoak_sift_views(packer);
    tanoak_view *views = packer->views, *end = views + packer->view_count;
    for (tanoak_view *a = views; a < end; a++) {
        for (tanoak_view *b = views; b < end;) {
            tanoak_object *kept = tanoak_get(a->array), *other = tanoak_get(b++->array);
            if (!tanoak_join(packer, kept, other)) continue;
            for (tanoak_view *c = views; c < end; c++) {
                if (tanoak_get(c->array) == other) {
                    tanoak_put(c->array, tanoak_retain(kept));
                    tanoak_release(other);
                } else if (tanoak_get(c->array) != kept) {
                    continue;
                }
                int64_t skipped = c->data - tanoak_element(kept, 0);
                tanoak_put_index(c->offset, skipped / kept->descriptor[TANOAK_STRIDE]);
            }
            b = views;
        }
    }
}

/* Calls */

/* Makes a word refer to held memory. A new copy joins the list `pending`. */
static inline tanoak_object *tanoak_hold(tanoak_packer *packer, char *word, tanoak_object *pending) {
    tanoak_object *object = tanoak_get(word);
    if (object && object->count == TANOAK_MOVED)
        object = (tanoak_object *)(uintptr_t)object->descriptor;
    if (!object || object->count == TANOAK_HELD) {
        tanoak_put(word, tanoak_retain(object));
        return pending;
    }
    tanoak_object *copy = tanoak_new(
        packer, object->descriptor, object->tag, tanoak_length(object), tanoak_element(object, 0)
    );
    tanoak_put(word, copy);
    if (!copy) return pending;
    if (object->count != TANOAK_BORROWED) { /* Then what was shared stays shared. */
        object->count = TANOAK_MOVED;
        object->descriptor = (const int64_t *)(uintptr_t)copy;
    }
    tanoak_block_of(copy)->next = pending;
    return copy;
}

static inline void tanoak_hold_result(tanoak_packer *packer, char *word) {
    tanoak_object *pending = tanoak_hold(packer, word, NULL);
    for (tanoak_object *object; (object = pending) != NULL;) {
        pending = tanoak_block_of(object)->next;
        for (int64_t n = tanoak_pointer_count(object); n--;)
            pending = tanoak_hold(packer, tanoak_pointer(object, n), pending);
    }
}

/* Adds to the message. In `text`, %d and %f stand for the values of a failed check. */
static inline void tanoak_say(tanoak_context *context, const char *text) {
    const int64_t *values = context->state + $values;
    for (size_t used = strlen(context->message); *text && used + 1 < sizeof context->message;) {
        char *end = context->message + used, code = *text == '%' ? *++text : '%';
        size_t room = sizeof context->message - used;
        double number;
        if (code == 'd') snprintf(end, room, "%lld", (long long)*values++);
        if (code == 'f') memcpy(&number, values++, sizeof number), snprintf(end, room, "%g", number);
        if (code == '%') end[0] = *text, end[1] = 0;
        used += strlen(end);
        text++;
    }
}

/* Gives the stack, heap and tapes back to the system. */
static inline void tanoak_trim(tanoak_context *context) {
    void (*trim)(void *);
    memcpy(&trim, context->state + $trim, sizeof trim);
    if (trim) trim(context->state);
}

/* Runs a packed frame. `taken` and `given` say where its pointers are, and end with -1. */
static inline tanoak_status tanoak_call(
    tanoak_context *context, tanoak_packer *packer, int32_t (*entry)(void *, void *),
    const char *(*site)(int64_t), char *frame, const int *taken, const int *given
) {
    static const char *const faults[] = {$faults};
    context->message[0] = 0;
    context->state[$memory_limit] = context->memory_limit;
    context->state[$threads] = context->threads;
    tanoak_join_views(packer);
    if (packer->status == TANOAK_OK) {
        int32_t outcome = entry(context->state, frame);
        if (outcome) {
            tanoak_say(context, site(context->state[$site]));
            packer->status = outcome == $out_of_memory ? TANOAK_OUT_OF_MEMORY : TANOAK_FAILED;
            packer->fault = faults[outcome];
            tanoak_trim(context);
        } else {
            for (const int *at = given; *at >= 0; at++) tanoak_hold_result(packer, frame + *at);
            for (const int *at = given; *at >= 0; at++) tanoak_finish(packer, tanoak_get(frame + *at));
        }
    }
    for (; *taken >= 0; taken++) tanoak_release(tanoak_get(frame + *taken));
    if (packer->status != TANOAK_OK) {
        tanoak_say(context, context->message[0] ? "" : "error: ");
        tanoak_say(context, packer->fault);
    }
    return packer->status;
}

static inline tanoak_context *tanoak_context_new(void) {
    tanoak_context *context = (tanoak_context *)calloc(1, sizeof *context);
    if (context) {
        context->memory_limit = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
        context->threads = sysconf(_SC_NPROCESSORS_ONLN);
    }
    return context;
}

static inline void tanoak_context_free(tanoak_context *context) {
    if (context) tanoak_trim(context);
    free(context);
}

/* Strings */

static const int64_t tanoak_code_points[] = {$code_points};

/* Reads one code point, or gives -1. */
static inline int32_t tanoak_decode(const unsigned char **text) {
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    int32_t point = *(*text)++;
    if (point < 0x80) return point;
    if (point < 0xC0 || point > 0xF7) return -1;
    int extra = 1 + (point >= 0xE0) + (point >= 0xF0);
    point &= 0x3F >> extra;
    for (int n = 0; n < extra; n++) {
        if ((**text & 0xC0) != 0x80) return -1;
        point = point << 6 | (*(*text)++ & 0x3F);
    }
    return point < least[extra] || point > 0x10FFFF || point >> 11 == 0x1B ? -1 : point;
}

static inline tanoak_string tanoak_string_from_utf8(const char *text) {
    tanoak_packer packer = {TANOAK_OK, NULL, NULL, 0};
    tanoak_string string = {NULL, 0, NULL}, refused = {NULL, -1, NULL};
    const unsigned char *next = (const unsigned char *)text;
    for (; *next; string.size++)
        if (tanoak_decode(&next) < 0) return refused;
    if (!(string.owner = tanoak_new(&packer, tanoak_code_points, 0, string.size, NULL))) return refused;
    uint32_t *points = (uint32_t *)tanoak_data(string.owner, 0);
    string.data = points;
    for (next = (const unsigned char *)text; *next;) *points++ = (uint32_t)tanoak_decode(&next);
    return string;
}

static inline size_t tanoak_string_to_utf8(tanoak_string string, char *buffer, size_t capacity) {
    size_t length = 0, written = 0;
    for (int64_t n = 0; n < string.size; n++) {
        uint32_t point = string.data[n];
        int extra = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        length += (size_t)extra + 1;
        if (length >= capacity) continue;
        buffer[written++] = (char)((extra ? 0xFF80u >> extra : 0) | point >> 6 * extra);
        while (extra--) buffer[written++] = (char)(0x80 | (point >> 6 * extra & 0x3F));
    }
    if (capacity) buffer[written] = 0;
    return length;
}

static inline tanoak_string tanoak_string_retain(tanoak_string string) {
    tanoak_retain(string.owner);
    return string;
}

static inline void tanoak_string_release(tanoak_string string) {
    tanoak_release(string.owner);
}

static inline void tanoak_string_pack(
    tanoak_packer *packer, const tanoak_string *value, char *row, const int *at
) {
    tanoak_span span = {0, value->size};
    if (value->size < 0) tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "a string is not valid");
    tanoak_pack_array(packer, tanoak_code_points, value->data, value->owner, span, row + at[0], NULL);
    tanoak_put_index(row + at[1], value->size);
}

static inline void tanoak_string_unpack(tanoak_string *value, const char *row, const int *at) {
    value->owner = tanoak_get(row + at[0]);
    value->data = (const uint32_t *)tanoak_data(value->owner, 0);
    value->size = tanoak_get_index(row + at[1]);
}

#endif
