/* Scope, and the start and end of a run: `_vinv_probe/pure_runs.py` again. */

#include "recorder.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <structmember.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LONGEST_NAME = 300, MOST_BESIDE_TEXT = 160 };

static PyTypeObject *ScopeType;
static int statm = -1;

/* Scope */

static PyObject *scope_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    unsigned int number;
    PyObject *hits;
    if (!PyArg_ParseTuple(arguments, "IO", &number, &hits)) return NULL;
    Scope *self = (Scope *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->number = number;
    self->hits = Py_NewRef(hits);
    self->request = Py_NewRef(Py_None);
    return (PyObject *)self;
}

static int scope_traverse(Scope *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->hits);
    Py_VISIT(self->outer);
    Py_VISIT(self->request);
    return 0;
}

static int scope_clear(Scope *self) {
    Py_CLEAR(self->outer);
    Py_CLEAR(self->request);
    return 0;
}

static void scope_dealloc(Scope *self) {
    PyObject_GC_UnTrack(self);
    scope_clear(self);
    Py_CLEAR(self->hits);
    Py_CLEAR(self->secret_numbers);
    Py_CLEAR(self->name);
    release((PyObject *)self);
}

static PyObject *get_self(PyObject *self, void *unused) { return Py_NewRef(self); }

static PyObject *get_zero(PyObject *self, void *unused) { return PyLong_FromLong(0); }

static PyMemberDef scope_members[] = {
    {"hits", T_OBJECT_EX, offsetof(Scope, hits), READONLY},
    {"number", T_UINT, offsetof(Scope, number), READONLY},
    {"ended", T_BOOL, offsetof(Scope, ended), 0},
    {"secret_numbers", T_OBJECT, offsetof(Scope, secret_numbers), 0},
    {"name", T_OBJECT_EX, offsetof(Scope, name), READONLY},
    {"start", T_LONGLONG, offsetof(Scope, start), READONLY},
    {"outer", T_OBJECT, offsetof(Scope, outer), READONLY},
    {"request", T_OBJECT_EX, offsetof(Scope, request), 0}, /* Python sets this kind inline */
    {"lines_written", T_PYSSIZET, offsetof(Scope, lines_written), READONLY},
    {NULL},
};

static PyGetSetDef scope_properties[] = {
    {"scope", get_self}, {"id", get_zero}, {"symbol", get_zero}, {NULL}};

static PyType_Slot scope_slots[] = {
    {Py_tp_new, scope_new},
    {Py_tp_traverse, scope_traverse},
    {Py_tp_clear, scope_clear},
    {Py_tp_dealloc, scope_dealloc},
    {Py_tp_members, scope_members},
    {Py_tp_getset, scope_properties},
    {0},
};

/* The process's memory */

void forget_process(void) { statm = -1; }

static int64_t resident_bytes(void) {
#ifdef __linux__
    static long page;
    if (statm < 0) {
        statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
        page = sysconf(_SC_PAGESIZE);
    }
    char text[64];
    ssize_t size = pread(statm, text, sizeof text, 0), at = 0;
    while (at < size && text[at++] != ' ') {}
    uint64_t pages = 0; /* it stays so with no /proc, or if the app closed the file */
    while (at < size && text[at] >= '0' && text[at] <= '9') pages = 10 * pages + (text[at++] - '0');
    return (int64_t)(pages * page);
#else
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) ? 0 : usage.ru_maxrss; /* the peak, in bytes on macOS */
#endif
}

/* JSON. Each of these returns the end of what it wrote. */

static char *put(char *at, const char *text, size_t size) {
    return (char *)memcpy(at, text, size) + size;
}

#define PUT(at, literal) put(at, literal, sizeof literal - 1)

static char *put_number(char *at, int64_t number) {
    char digits[20], *first = digits + sizeof digits;
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do *--first = (char)('0' + left % 10);
    while (left /= 10);
    *at++ = ',';
    if (number < 0) *at++ = '-';
    while (first < digits + sizeof digits) *at++ = *first++;
    return at;
}

/* What goes between the quotes of a JSON string. */
typedef struct {
    const char *data;
    Py_ssize_t size;
    PyObject *owner;
} Text;

static int is_plain(Text text) {
    for (Py_ssize_t index = 0; index < text.size; index++) {
        unsigned char letter = (unsigned char)text.data[index];
        if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\') return 0;
    }
    return text.size <= LONGEST_NAME;
}

static int take_text(Text *text, PyObject *bytes) {
    text->owner = bytes;
    return bytes ? PyBytes_AsStringAndSize(bytes, (char **)&text->data, &text->size) : -1;
}

static int escape(Text *text, PyObject *name) {
    text->data = PyUnicode_AsUTF8AndSize(name, &text->size);
    if (text->data && is_plain(*text)) return 0;
    PyErr_Clear();
    return take_text(text, PyObject_CallMethod(shared.hooks, "escape_name", "(O)", name));
}

static char *put_name(char *at, Text name) {
    return PUT(put(PUT(at, ",\""), name.data, (size_t)name.size), "\"");
}

/* Runs */

static int write_start(Scope *run) {
    Text name = {0};
    char few[512], *text = few;
    int status = escape(&name, run->name);
    if (status == 0 && !(text = with_room(few, sizeof few, MOST_BESIDE_TEXT + name.size)))
        status = -1;
    if (status == 0) {
        char *at = put_name(put_number(PUT(text, "[\"RunStarted\""), run->number), name);
        at = PUT(put_number(at, run->start), "]");
        status = append_event(text, (size_t)(at - text), NULL, 0);
    }
    if (text != few) PyMem_Free(text);
    Py_XDECREF(name.owner);
    return status;
}

/* start_run(kind, name, hits) */
static PyObject *start_run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    static unsigned int last_number;
    PyTypeObject *kind = count == 3 && PyType_Check(arguments[0]) ? (void *)arguments[0] : NULL;
    if (!kind || !PyType_IsSubtype(kind, ScopeType))
        return PyErr_Format(PyExc_TypeError, "start_run() takes a kind of scope, a name and hits");
    Scope *run = (Scope *)PyType_GenericAlloc(kind, 0);
    if (!run) return NULL;
    run->number = ++last_number;
    run->name = Py_NewRef(arguments[1]);
    run->request = Py_NewRef(Py_None);
    run->start = clock_ns();
    if ((run->hits = arguments[2] == Py_None ? new_hits() : Py_NewRef(arguments[2])) &&
        (run->outer = Py_XNewRef(peek_position())) && write_start(run) >= 0 &&
        set_position((PyObject *)run) == 0)
        return (PyObject *)run;
    Py_DECREF(run);
    return NULL;
}

static int leave(Scope *run) {
    PyObject *position = peek_position(), *outer = run->outer;
    if (!position) return -1;
    run->outer = Py_NewRef(shared.outside); /* or each run on a connection keeps the last alive */
    int status = outer && scope_of(position) == run ? set_position(outer) : 0;
    Py_XDECREF(outer);
    return status;
}

static PyObject *hits_of(Scope *run) {
    if (Py_TYPE(run->hits) == HitsType) return Py_NewRef(run->hits);
    PyObject *ids = PySequence_List(run->hits), *hits = ids ? new_hits() : NULL;
    for (Py_ssize_t index = 0; hits && index < PyList_Size(ids); index++) {
        PyObject *noted = PyObject_GetItem(hits, PyList_GetItem(ids, index));
        if (!noted) Py_CLEAR(hits);
        Py_XDECREF(noted);
    }
    Py_XDECREF(ids);
    return hits;
}

typedef struct {
    int64_t duration, status;
    int failed, has_status;
    Text name, error;
    Hits *hits;
} Ending;

static int write_end(Scope *run, Ending *end) {
    char few[512];
    char *text = with_room(few, sizeof few, MOST_BESIDE_TEXT + end->name.size + end->error.size);
    if (!text) return -1;
    char *at = put_name(put_number(PUT(text, "[\"RunEnded\""), run->number), end->name);
    at = put_number(put_number(at, run->start), end->duration);
    at = end->failed ? PUT(at, ",true") : PUT(at, ",false");
    at = end->has_status ? put_number(at, end->status) : PUT(at, ",null");
    at = PUT(put_number(at, resident_bytes()), ",");
    at = PUT(put(at, end->error.data, (size_t)end->error.size), "]");
    int status = append_event(text, (size_t)(at - text), end->hits->ids, (size_t)run->lines_written);
    if (text != few) PyMem_Free(text);
    return status;
}

static int gather_end(Scope *run, Ending *end, PyObject *status, PyObject *name, PyObject *error) {
    if (leave(run) < 0) return -1;
    run->ended = 1;
    if (!(end->hits = (Hits *)hits_of(run))) return -1;
    run->lines_written = (Py_ssize_t)end->hits->count;
    if ((end->has_status = status != Py_None)) {
        PyObject *number = PyNumber_Long(status);
        int overflow;
        if (!number) return -1;
        end->status = PyLong_AsLongLongAndOverflow(number, &overflow);
        Py_DECREF(number);
    }
    if (escape(&end->name, name == Py_None ? run->name : name) < 0) return -1;
    if (error == Py_None) return 0;
    return take_text(&end->error, PyObject_CallMethod((PyObject *)run, "failure", "(O)", error));
}

/* end_run(run, failed, status, name, error) */
static PyObject *end_run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 5 || !PyObject_TypeCheck(arguments[0], ScopeType) || !((Scope *)arguments[0])->name)
        return PyErr_Format(PyExc_TypeError, "end_run() takes a run and the four parts of its end");
    Scope *run = (Scope *)arguments[0];
    if (run->ended) return Py_NewRef(Py_None);
    Ending end = {.duration = clock_ns() - run->start, .error = {"null", 4}};
    int written = (end.failed = PyObject_IsTrue(arguments[1])) >= 0 &&
                  gather_end(run, &end, arguments[2], arguments[3], arguments[4]) == 0 &&
                  write_end(run, &end) >= 0;
    Py_XDECREF((PyObject *)end.hits);
    Py_XDECREF(end.name.owner);
    Py_XDECREF(end.error.owner);
    return written ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {
    {"start_run", FAST(start_run), METH_FASTCALL},
    {"end_run", FAST(end_run), METH_FASTCALL},
    {NULL},
};

int add_runs(PyObject *module) {
    PyType_Spec scope = {MODULE "Scope", sizeof(Scope), 0, COLLECTED | Py_TPFLAGS_BASETYPE,
                         scope_slots};
    if (!(ScopeType = add_type(module, &scope))) return -1;
    return PyModule_AddFunctions(module, functions);
}
