/* The C recorder: `_vinv_probe/pure.py` again, on the limited API of Python 3.10. */

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>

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
} Scope;

/* What `configure` was given. All of it lives as long as the process. */
typedef struct {
    PyObject *now, *outside, *hidden, *type_ids, *hash_key, *hooks, *keyed_hash;
    /* `ContextVar.get` and `.set`, which the limited API offers only as methods. */
    PyObject *(*get)(PyObject *variable, PyObject *const *arguments, Py_ssize_t count);
    PyCFunction set;
} Shared;

extern Shared shared;

/* calls.c */
int add_types(PyObject *module);
PyObject *calls_note_collection(PyObject *module, PyObject *arguments);
PyObject *calls_collecting(PyObject *module, PyObject *unused);

/* module.c */
int forgive(void);

/* segment.c */
int append_bytes(const void *data, size_t size);
PyObject *segment_append(PyObject *module, PyObject *bytes);
PyObject *segment_encode_event(PyObject *module, PyObject *arguments);
PyObject *segment_attach(PyObject *module, PyObject *arguments);
PyObject *segment_detach(PyObject *module, PyObject *unused);
PyObject *segment_room(PyObject *module, PyObject *unused);
PyObject *segment_count(PyObject *module, PyObject *unused);
void count_drop(void);

/* summary.c */
int summarise(PyObject *value, Scope *scope, Record *record, int index);
