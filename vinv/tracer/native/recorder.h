/* The C recorder: `_vinv_probe/pure.py` again, on the limited API of Python 3.10. */

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <time.h>

#define MODULE "_vinv_probe._native."
#define PLAIN Py_TPFLAGS_DEFAULT
#define COLLECTED (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC)
#define MADE_IN_C Py_TPFLAGS_DISALLOW_INSTANTIATION
#define VECTORCALL (1UL << 11) /* the limited API names it from 3.12, with 3.10's meaning */
#define FAST(function) ((PyCFunction)(void (*)(void))(function))

/* The spool's format, as `_vinv_probe/layout.py` defines it. */
enum { ARGUMENTS = 6, RESULT = ARGUMENTS };
enum { RETURNED = 1, EVENT = 4, CONTINUED = 5 };
enum { ABSENT, NONE, BOOL, INT, BIG_INT, FLOAT, STR, BYTES, SIZED, OBJECT, REDACTED, ERROR };

typedef struct {
    uint64_t magic, version, committed, dropped, sealed, pid, epoch, unused;
} Header;

typedef struct {
    uint8_t outcome, tags[ARGUMENTS + 1];
    uint32_t id, parent, run;
    int32_t allocated;
    int64_t symbol, caller, start, duration, values[ARGUMENTS + 1];
} Record;

typedef struct {
    PyObject_HEAD
    PyObject *hits, *secret_numbers;
    unsigned int number;
    char ended;
    /* Of a run: */
    PyObject *name, *outer, *request;
    long long start;
    Py_ssize_t lines_written;
} Scope;

typedef struct {
    PyObject_HEAD
    PyObject *(*exit)(PyObject *, PyObject *const *, size_t, PyObject *); /* its vectorcall */
    PyObject *outer; /* NULL while it is not running */
    Scope *scope;
    char suspends;
    Record record;
} Call;

enum { FEW_HITS = 32 };

typedef struct {
    PyObject_HEAD
    uint64_t serial;
    size_t count, capacity;
    int64_t *ids; /* in the order they were first reached */
    int64_t few[FEW_HITS];
} Hits;

/* An id to note in each run that reaches it. */
typedef struct {
    uint64_t noted_in; /* the serial number of the Hits that had it last */
    long long id;
    PyObject *key; /* the id, for a scope whose hits are kept in Python */
} Mark;

/* What `configure` was given. All of it lives as long as the process. */
typedef struct {
    PyObject *outside, *hidden, *type_ids, *hooks;
    unsigned long long hash_key;
    int hash_rounds;
} Shared;

extern Shared shared;
extern PyTypeObject *CallType, *HitsType;

/* A position is a Call or a Scope. */
static inline Scope *scope_of(PyObject *position) {
    return Py_TYPE(position) == CallType ? ((Call *)position)->scope : (Scope *)position;
}

/* The clock of `time.perf_counter_ns`. */
static inline int64_t clock_ns(void) {
    struct timespec time;
#ifdef __APPLE__
    clock_gettime(CLOCK_UPTIME_RAW, &time);
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* calls.c */
int add_calls(PyObject *module);

/* lines.c */
int add_lines(PyObject *module);
PyObject *new_hits(void);
int note_mark(Mark *mark, Scope *scope);

/* module.c */
int forgive(void);
void release(PyObject *self);
char *with_room(char *few, size_t size, size_t needed);
PyTypeObject *add_type(PyObject *module, PyType_Spec *spec);

/* position.c */
int add_position(PyObject *module);
PyObject *peek_position(void); /* borrowed, until Python code next runs */
int set_position(PyObject *position);
int collecting(void);

/* runs.c */
int add_runs(PyObject *module);
void forget_process(void);

/* segment.c */
int append_bytes(const void *data, size_t size);
int append_event(const char *text, size_t text_size, const int64_t *ids, size_t count);
PyObject *segment_append(PyObject *module, PyObject *bytes);
PyObject *segment_encode_event(PyObject *module, PyObject *arguments);
PyObject *segment_attach(PyObject *module, PyObject *arguments);
PyObject *segment_detach(PyObject *module, PyObject *unused);
PyObject *segment_room(PyObject *module, PyObject *unused);
PyObject *segment_count(PyObject *module, PyObject *unused);
void count_drop(void);

/* siphash.c */
uint32_t keyed_hash(const char *data, size_t size);

/* summary.c */
int summarise(PyObject *value, Scope *scope, Record *record, int index);
PyObject *summary_forget_types(PyObject *module, PyObject *unused);
