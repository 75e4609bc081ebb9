/* Scope, Call and Site. `_vinv_probe/pure.py` says what each is for. */

#include "recorder.h"

#include <stddef.h>
#include <structmember.h>
#include <time.h>

typedef struct {
    PyObject_HEAD
    PyObject *hits;
    PyObject *outer; /* NULL while it is not running */
    Scope *scope;
    char suspends;
    Record record;
} Call;

typedef struct {
    PyObject_HEAD
    long long symbol;
    char suspends;
} Site;

#define FAST(function) ((PyCFunction)(void (*)(void))(function))

static PyTypeObject *CallType;
static uint32_t last_id;
static unsigned long collecting_thread;

/* The clock of `time.perf_counter_ns`. */
static int64_t clock_ns(void) {
    struct timespec time;
#ifdef __APPLE__
    clock_gettime(CLOCK_UPTIME_RAW, &time);
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static void release(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* A position is a Call or a Scope. */

static Scope *scope_of(PyObject *position) {
    return Py_TYPE(position) == CallType ? ((Call *)position)->scope : (Scope *)position;
}

static Call *call_of(Site *site, PyObject *position) {
    Call *call = (Call *)position;
    return Py_TYPE(position) == CallType && call->record.symbol == site->symbol ? call : NULL;
}

static PyObject *get_position(void) { return shared.get(shared.now, NULL, 0); }

static int collecting(void) {
    return collecting_thread && collecting_thread == PyThread_get_thread_ident();
}

PyObject *calls_collecting(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(collecting());
}

PyObject *calls_note_collection(PyObject *module, PyObject *arguments) {
    PyObject *phase, *details;
    if (!PyArg_ParseTuple(arguments, "UO", &phase, &details)) return NULL;
    int starting = PyUnicode_CompareWithASCIIString(phase, "start") == 0;
    collecting_thread = starting ? PyThread_get_thread_ident() : 0;
    return Py_NewRef(Py_None);
}

static int set_position(PyObject *position) {
    if (collecting()) return 0;
    PyObject *token = shared.set(shared.now, position);
    Py_XDECREF(token);
    return token ? 0 : forgive();
}

/* Scope */

static int scope_init(Scope *self, PyObject *arguments, PyObject *keywords) {
    PyObject *hits;
    if (!PyArg_ParseTuple(arguments, "IO", &self->number, &hits)) return -1;
    self->hits = Py_NewRef(hits);
    return 0;
}

static int scope_traverse(Scope *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->hits);
    return 0;
}

static void scope_dealloc(Scope *self) {
    PyObject_GC_UnTrack(self);
    Py_CLEAR(self->hits);
    Py_CLEAR(self->secret_numbers);
    release((PyObject *)self);
}

static PyObject *get_self(PyObject *self, void *unused) { return Py_NewRef(self); }

static PyObject *get_zero(PyObject *self, void *unused) { return PyLong_FromLong(0); }

static PyMemberDef scope_members[] = {
    {"hits", T_OBJECT_EX, offsetof(Scope, hits), READONLY},
    {"number", T_UINT, offsetof(Scope, number), READONLY},
    {"ended", T_BOOL, offsetof(Scope, ended), 0},
    {"secret_numbers", T_OBJECT, offsetof(Scope, secret_numbers), 0},
    {NULL},
};

static PyGetSetDef scope_properties[] = {
    {"scope", get_self}, {"id", get_zero}, {"symbol", get_zero}, {NULL}};

static PyType_Slot scope_slots[] = {
    {Py_tp_new, PyType_GenericNew},   {Py_tp_init, scope_init},
    {Py_tp_traverse, scope_traverse}, {Py_tp_dealloc, scope_dealloc},
    {Py_tp_members, scope_members},   {Py_tp_getset, scope_properties},
    {0},
};

/* Call */

static int call_traverse(Call *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->hits);
    Py_VISIT(self->outer);
    Py_VISIT(self->scope);
    return 0;
}

static void call_dealloc(Call *self) {
    PyObject_GC_UnTrack(self);
    Py_CLEAR(self->outer);
    Py_CLEAR(self->hits);
    Py_CLEAR(self->scope);
    release((PyObject *)self);
}

static PyObject *call_enter(PyObject *self, PyObject *unused) { return Py_NewRef(Py_None); }

static int go_back(Call *self) {
    PyObject *outer = self->outer;
    if (!outer) return 0;
    self->outer = NULL;
    int is_current = 1;
    if (self->suspends) { /* the collector may close it in somebody else's context */
        PyObject *position = get_position();
        is_current = position == (PyObject *)self;
        if (!position) PyErr_Clear();
        Py_XDECREF(position);
    }
    int status = is_current ? set_position(outer) : 0;
    Py_DECREF(outer);
    return status;
}

/* 1 when noted, 0 when it could not be, -1 with an exception that the app must see. */
static int note_error(Call *self, PyObject *error, PyObject *traceback) {
    PyObject *noted = PyObject_CallMethod(shared.hooks, "note_error", "OOO", self, error, traceback);
    long long summary;
    int parsed = noted && PyArg_ParseTuple(noted, "bL", &self->record.outcome, &summary);
    Py_XDECREF(noted);
    if (!parsed) {
        count_drop();
        return forgive();
    }
    self->record.tags[RESULT] = ERROR;
    self->record.values[RESULT] = summary;
    return 1;
}

static PyObject *call_exit(Call *self, PyObject *const *arguments, Py_ssize_t count) {
    Record *record = &self->record;
    record->duration = clock_ns() - record->start;
    record->run = self->scope->number;
    if (go_back(self) < 0) return NULL;
    int status = 1;
    if (count == 3 && arguments[1] != Py_None) status = note_error(self, arguments[1], arguments[2]);
    if (status > 0) status = append_bytes(record, sizeof *record);
    if (status >= 0 && self->scope->ended) {
        PyObject *done = PyObject_CallMethod(shared.hooks, "note_late_lines", "O", self->scope);
        status = done ? 0 : forgive();
        Py_XDECREF(done);
    }
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef call_methods[] = {
    {"__enter__", call_enter, METH_NOARGS | METH_STATIC},
    {"__exit__", FAST(call_exit), METH_FASTCALL},
    {NULL},
};

static PyMemberDef call_members[] = {
    {"hits", T_OBJECT_EX, offsetof(Call, hits), READONLY},
    {"scope", T_OBJECT_EX, offsetof(Call, scope), READONLY},
    {"id", T_UINT, offsetof(Call, record.id), READONLY},
    {"symbol", T_LONGLONG, offsetof(Call, record.symbol), READONLY},
    {NULL},
};

static PyType_Slot call_slots[] = {
    {Py_tp_traverse, call_traverse}, {Py_tp_dealloc, call_dealloc},
    {Py_tp_methods, call_methods},   {Py_tp_members, call_members},
    {0},
};

static void join_scope(Call *call, Scope *scope) {
    PyObject *left = (PyObject *)call->scope, *left_hits = call->hits;
    call->scope = (Scope *)Py_NewRef((PyObject *)scope);
    call->hits = Py_NewRef(scope->hits);
    Py_XDECREF(left_hits);
    Py_XDECREF(left);
}

/* Site */

static int site_init(Site *self, PyObject *arguments, PyObject *keywords) {
    return PyArg_ParseTuple(arguments, "Lb", &self->symbol, &self->suspends) ? 0 : -1;
}

static PyObject *position_to_enter_from(void) {
    PyObject *position = get_position();
    if (!position || !scope_of(position)->ended) return position;
    PyObject *inherited = PyObject_CallMethod(shared.hooks, "inherit", "O", position);
    if (!inherited && forgive() == 0) return position;
    Py_DECREF(position);
    return inherited;
}

static PyObject *site_enter(Site *self, PyObject *const *arguments, Py_ssize_t count) {
    PyObject *outer = position_to_enter_from();
    if (!outer) return NULL;
    Call *call = (Call *)PyType_GenericAlloc(CallType, 0);
    if (!call) {
        Py_DECREF(outer);
        return NULL;
    }
    call->outer = outer;
    call->suspends = self->suspends;
    join_scope(call, scope_of(outer)->ended ? (Scope *)shared.outside : scope_of(outer));

    Record *record = &call->record;
    record->outcome = RETURNED;
    record->tags[RESULT] = collecting() ? ABSENT : NONE;
    record->id = ++last_id;
    record->symbol = self->symbol;
    if (Py_TYPE(outer) == CallType) {
        record->parent = ((Call *)outer)->record.id;
        record->caller = ((Call *)outer)->record.symbol;
    }
    int status = 0;
    for (int index = 0; status == 0 && index < count && index < ARGUMENTS; index++)
        status = summarise(arguments[index], call->scope, record, index);
    if (status < 0 || set_position((PyObject *)call) < 0) {
        Py_DECREF(call);
        return NULL;
    }
    record->start = clock_ns();
    return (PyObject *)call;
}

static PyObject *note_result(Site *self, PyObject *value, PyObject *shown) {
    PyObject *position = get_position();
    if (!position) return NULL;
    Call *call = call_of(self, position);
    int status = call ? summarise(shown, call->scope, &call->record, RESULT) : 0;
    Py_DECREF(position);
    return status < 0 ? NULL : Py_NewRef(value);
}

static PyObject *site_result(Site *self, PyObject *value) { return note_result(self, value, value); }

static PyObject *site_secret_result(Site *self, PyObject *value) {
    return note_result(self, value, value == Py_None || PyBool_Check(value) ? value : shared.hidden);
}

static PyObject *site_pause(Site *self, PyObject *value) {
    PyObject *position = get_position();
    if (!position) return NULL;
    Call *call = call_of(self, position);
    int status = call ? go_back(call) : 0;
    Py_DECREF(position);
    return status < 0 ? NULL : Py_NewRef(value);
}

static PyObject *site_resume(Site *self, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2) return PyErr_Format(PyExc_TypeError, "resume() takes a position and a value");
    Call *call = call_of(self, arguments[0]);
    if (call && !call->outer) {
        if (!(call->outer = get_position())) return NULL;
        Scope *scope = scope_of(call->outer);
        if (scope->number && !scope->ended) join_scope(call, scope);
        if (set_position((PyObject *)call) < 0) return NULL;
    }
    return Py_NewRef(arguments[1]);
}

static PyMethodDef site_methods[] = {
    {"enter", FAST(site_enter), METH_FASTCALL},
    {"result", (PyCFunction)site_result, METH_O},
    {"secret_result", (PyCFunction)site_secret_result, METH_O},
    {"pause", (PyCFunction)site_pause, METH_O},
    {"resume", FAST(site_resume), METH_FASTCALL},
    {NULL},
};

static PyMemberDef site_members[] = {
    {"symbol", T_LONGLONG, offsetof(Site, symbol), READONLY},
    {"suspends", T_BOOL, offsetof(Site, suspends), READONLY},
    {NULL},
};

static PyType_Slot site_slots[] = {
    {Py_tp_new, PyType_GenericNew}, {Py_tp_init, site_init},
    {Py_tp_methods, site_methods},  {Py_tp_members, site_members},
    {0},
};

int add_types(PyObject *module) {
    unsigned int plain = Py_TPFLAGS_DEFAULT, collected = plain | Py_TPFLAGS_HAVE_GC;
    PyType_Spec specs[] = {
        {"_vinv_probe._native.Scope", sizeof(Scope), 0, collected | Py_TPFLAGS_BASETYPE, scope_slots},
        {"_vinv_probe._native.Site", sizeof(Site), 0, plain, site_slots},
        {"_vinv_probe._native.Call", sizeof(Call), 0, collected | Py_TPFLAGS_DISALLOW_INSTANTIATION,
         call_slots},
    };
    PyObject *type = NULL;
    for (size_t index = 0; index < sizeof specs / sizeof *specs; index++) {
        type = PyType_FromSpec(&specs[index]);
        if (!type || PyModule_AddType(module, (PyTypeObject *)type) < 0) return -1;
    }
    CallType = (PyTypeObject *)type;
    return 0;
}
