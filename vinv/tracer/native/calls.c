/* Call and Site. `_vinv_probe/pure.py` says what each is for. */

#include "recorder.h"

#include <stddef.h>
#include <structmember.h>

typedef struct {
    PyObject_HEAD
    long long symbol;
    char suspends;
    Mark opening;
} Site;

enum { MOST_SPARE = 32 };

PyTypeObject *CallType;
static uint32_t last_id;
static Call *spare[MOST_SPARE];
static int spares;

static Call *call_of(Site *site, PyObject *position) {
    Call *call = (Call *)position;
    return Py_TYPE(position) == CallType && call->record.symbol == site->symbol ? call : NULL;
}

/* Call */

static Call *new_call(void) {
    if (!spares) return (Call *)PyType_GenericAlloc(CallType, 0);
    Call *call = spare[--spares];
    call->record = (Record){0};
    PyObject_GC_Track(PyObject_Init((PyObject *)call, CallType));
    return call;
}

static int call_traverse(Call *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->outer);
    Py_VISIT(self->scope);
    return 0;
}

static void call_dealloc(Call *self) {
    PyObject_GC_UnTrack(self);
    Py_CLEAR(self->outer);
    Py_CLEAR(self->scope);
    if (spares == MOST_SPARE) {
        release((PyObject *)self);
        return;
    }
    spare[spares++] = self;
    Py_DECREF(CallType);
}

static PyObject *call_enter(PyObject *self, PyObject *unused) { return Py_NewRef(Py_None); }

static int go_back(Call *self) {
    PyObject *outer = self->outer;
    if (!outer) return 0;
    self->outer = NULL;
    int is_current = 1;
    if (self->suspends) { /* the collector may close it in somebody else's context */
        PyObject *position = peek_position();
        is_current = position == (PyObject *)self;
        if (!position) PyErr_Clear();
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

static PyObject *call_exit(PyObject *call, PyObject *const *arguments, size_t count,
                           PyObject *keywords) {
    Call *self = (Call *)call;
    int raised = count << 1 >> 1 == 3 && arguments[1] != Py_None; /* the top bit is a flag */
    Record *record = &self->record;
    record->duration = clock_ns() - record->start;
    record->run = self->scope->number;
    if (go_back(self) < 0) return NULL;
    int status = 1;
    if (raised) status = note_error(self, arguments[1], arguments[2]);
    if (status > 0) status = append_bytes(record, sizeof *record);
    if (status >= 0 && self->scope->ended) {
        PyObject *done = PyObject_CallMethod(shared.hooks, "note_late_lines", "O", self->scope);
        status = done ? 0 : forgive();
        Py_XDECREF(done);
    }
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *call_exit_with_tuple(PyObject *self, PyObject *tuple, PyObject *keywords) {
    PyObject *arguments[3];
    if (!PyArg_ParseTuple(tuple, "OOO", &arguments[0], &arguments[1], &arguments[2])) return NULL;
    return call_exit(self, arguments, 3, NULL);
}

/* A call is its own `__exit__`, or `with` would make and free a bound method each time. */
static PyObject *call_itself(PyObject *self, void *unused) { return Py_NewRef(self); }

static PyMethodDef call_methods[] = {{"__enter__", call_enter, METH_NOARGS | METH_STATIC}, {NULL}};

static PyMemberDef call_members[] = {
    {"scope", T_OBJECT_EX, offsetof(Call, scope), READONLY},
    {"id", T_UINT, offsetof(Call, record.id), READONLY},
    {"symbol", T_LONGLONG, offsetof(Call, record.symbol), READONLY},
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(Call, exit), READONLY},
    {NULL},
};

static PyObject *call_hits(Call *self, void *unused) { return Py_NewRef(self->scope->hits); }

static PyGetSetDef call_properties[] = {
    {"hits", (getter)call_hits}, {"__exit__", call_itself}, {NULL}};

static PyType_Slot call_slots[] = {
    {Py_tp_traverse, call_traverse}, {Py_tp_dealloc, call_dealloc},
    {Py_tp_methods, call_methods},   {Py_tp_members, call_members},
    {Py_tp_getset, call_properties}, {Py_tp_call, call_exit_with_tuple},
    {0},
};

static void join_scope(Call *call, Scope *scope) {
    PyObject *left = (PyObject *)call->scope;
    call->scope = (Scope *)Py_NewRef((PyObject *)scope);
    Py_XDECREF(left);
}

/* Site */

static int site_init(Site *self, PyObject *arguments, PyObject *keywords) {
    int parsed = PyArg_ParseTuple(arguments, "LbL", &self->symbol, &self->suspends, &self->opening.id);
    return parsed ? 0 : -1;
}

static void site_dealloc(Site *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    Py_CLEAR(self->opening.key);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *position_to_enter_from(void) {
    PyObject *position = Py_XNewRef(peek_position());
    if (!position || !scope_of(position)->ended) return position;
    PyObject *inherited = PyObject_CallMethod(shared.hooks, "inherit", "O", position);
    if (!inherited && forgive() == 0) return position;
    Py_DECREF(position);
    return inherited;
}

static PyObject *site_enter(Site *self, PyObject *const *arguments, Py_ssize_t count) {
    PyObject *outer = position_to_enter_from();
    if (!outer) return NULL;
    Call *call = new_call();
    if (!call) {
        Py_DECREF(outer);
        return NULL;
    }
    call->exit = call_exit;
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
    int status = self->opening.id ? note_mark(&self->opening, call->scope) : 0;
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
    PyObject *position = Py_XNewRef(peek_position());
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
    PyObject *position = Py_XNewRef(peek_position());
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
        if (!(call->outer = Py_XNewRef(peek_position()))) return NULL;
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
    {"opening", T_LONGLONG, offsetof(Site, opening.id), READONLY},
    {NULL},
};

static PyType_Slot site_slots[] = {
    {Py_tp_new, PyType_GenericNew}, {Py_tp_init, site_init},
    {Py_tp_methods, site_methods},  {Py_tp_members, site_members},
    {Py_tp_dealloc, site_dealloc},  {0},
};

int add_calls(PyObject *module) {
    PyType_Spec site = {MODULE "Site", sizeof(Site), 0, PLAIN, site_slots};
    PyType_Spec call = {MODULE "Call", sizeof(Call), 0, COLLECTED | MADE_IN_C | VECTORCALL,
                        call_slots};
    return add_type(module, &site) && (CallType = add_type(module, &call)) ? 0 : -1;
}
