/* ---- What every Tanoak header declares ---- */
#ifndef TANOAK_COMMON
#define TANOAK_COMMON

typedef enum tanoak_status {
    TANOAK_OK,
    TANOAK_FAILED, /* The program met an error, such as an index out of bounds. */
    TANOAK_OUT_OF_MEMORY,
    TANOAK_BAD_ARGUMENT
} tanoak_status;

/* The stack, heap and tapes of one call at a time. Each thread needs its own. */
typedef struct tanoak_context {
    int64_t state[$state_words]; /* Private. */
    int64_t memory_limit; /* In bytes, for the heap and tapes of one call. */
    int64_t threads;      /* The most that a loop or a product may use. */
    char message[1024];   /* Why the latest call failed, or "". */
} tanoak_context;

/* Gives NULL if memory is short. */
static inline tanoak_context *tanoak_context_new(void);
static inline void tanoak_context_free(tanoak_context *context);

/* Counted memory. It belongs to no context, and threads may share it. */
typedef struct tanoak_object tanoak_object;

/* Unicode code points. `owner` is NULL where they lie in your own memory. */
typedef struct tanoak_string {
    const uint32_t *data;
    int64_t size;
    tanoak_object *owner;
} tanoak_string;

/* Text that is not UTF-8 gives a string that no function accepts. */
static inline tanoak_string tanoak_string_from_utf8(const char *text);
/* As snprintf: writes what fits and a NUL, and gives the length of the whole. */
static inline size_t tanoak_string_to_utf8(tanoak_string string, char *buffer, size_t capacity);
static inline tanoak_string tanoak_string_retain(tanoak_string string);
static inline void tanoak_string_release(tanoak_string string);

#endif
