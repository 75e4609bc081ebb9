/* Line, the probe before a statement, and Hits, the ids that one run has reached. */

#include "recorder.h"

#include <stddef.h>
#include <string.h>
#include <structmember.h>

typedef struct {
    PyObject_HEAD
    Mark mark;
} Line;

PyTypeObject *HitsType;
static PyObject *zero;

/* Hits */

PyObject *new_hits(void) {
    static uint64_t last_serial;
    Hits *hits = PyObject_New(Hits, HitsType);
    if (!hits) return NULL;
    hits->serial = ++last_serial;
    hits->count = 0;
    hits->capacity = FEW_HITS;
    hits->ids = hits->few;
    return (PyObject *)hits;
}

/* Past the first few, the ids are followed by a hash table of twice their capacity. */
static int64_t *place_of(Hits *self, int64_t id) {
    int64_t *table = self->ids + self->capacity;
    size_t mask = 2 * self->capacity - 1, at = (uint64_t)id * 0x9E3779B97F4A7C15u >> 32 & mask;
    while (table[at] && table[at] != ~id) at = (at + 1) & mask;
    return &table[at];
}

static int grow(Hits *self) {
    int64_t *ids = PyMem_Calloc(3 * 4 * self->capacity, sizeof *ids);
    if (!ids) return 0;
    memcpy(ids, self->ids, self->count * sizeof *ids);
    if (self->ids != self->few) PyMem_Free(self->ids);
    self->ids = ids;
    self->capacity *= 4;
    for (size_t index = 0; index < self->count; index++) *place_of(self, ids[index]) = ~ids[index];
    return 1;
}

static int has(Hits *self, int64_t id) {
    if (self->ids != self->few) return *place_of(self, id) != 0;
    for (size_t index = 0; index < self->count; index++)
        if (self->ids[index] == id) return 1;
    return 0;
}

static void add(Hits *self, int64_t id) {
    if (has(self, id) || (self->count == self->capacity && !grow(self))) return;
    self->ids[self->count++] = id;
    if (self->ids != self->few) *place_of(self, id) = ~id;
}

static PyObject *hits_subscript(Hits *self, PyObject *key) {
    int64_t id = PyLong_AsLongLong(key);
    if (id < 0) return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_KeyError, "%R", key);
    add(self, id);
    return Py_NewRef(zero);
}

static Py_ssize_t hits_length(Hits *self) { return (Py_ssize_t)self->count; }

static PyObject *hits_item(Hits *self, Py_ssize_t index) {
    if ((size_t)index < self->count) return PyLong_FromLongLong(self->ids[index]);
    PyErr_SetNone(PyExc_IndexError);
    return NULL;
}

static void hits_dealloc(Hits *self) {
    if (self->ids != self->few) PyMem_Free(self->ids);
    PyObject_Free(self);
    Py_DECREF(HitsType);
}

static PyType_Slot hits_slots[] = {
    {Py_mp_subscript, hits_subscript}, {Py_sq_length, hits_length},   {Py_sq_item, hits_item},
    {Py_tp_iter, PySeqIter_New},       {Py_tp_dealloc, hits_dealloc}, {0},
};

/* Line */

static int line_init(Line *self, PyObject *arguments, PyObject *keywords) {
    return PyArg_ParseTuple(arguments, "L", &self->mark.id) ? 0 : -1;
}

static int note_in_python(Mark *mark, PyObject *hits) {
    if (!mark->key && !(mark->key = PyLong_FromLongLong(mark->id))) return -1;
    Py_INCREF(hits);
    PyObject *result = PyObject_GetItem(hits, mark->key);
    Py_DECREF(hits);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* 0, or -1 with an exception. */
int note_mark(Mark *mark, Scope *scope) {
    Hits *hits = (Hits *)scope->hits;
    if (Py_TYPE((PyObject *)hits) != HitsType) return note_in_python(mark, (PyObject *)hits);
    if (mark->noted_in != hits->serial) {
        mark->noted_in = hits->serial;
        add(hits, mark->id);
    }
    return 0;
}

/* `-line` notes the id and is 0. No other operation takes as few instructions. */
static PyObject *line_note(Line *self) {
    PyObject *position = peek_position();
    return position && note_mark(&self->mark, scope_of(position)) == 0 ? Py_NewRef(zero) : NULL;
}

static void line_dealloc(Line *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    Py_CLEAR(self->mark.key);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyMemberDef line_members[] = {
    {"id", T_LONGLONG, offsetof(Line, mark.id), READONLY}, {NULL}};

static PyType_Slot line_slots[] = {
    {Py_tp_new, PyType_GenericNew}, {Py_tp_init, line_init},       {Py_nb_negative, line_note},
    {Py_tp_members, line_members},  {Py_tp_dealloc, line_dealloc}, {0},
};

int add_lines(PyObject *module) {
    PyType_Spec hits = {MODULE "Hits", sizeof(Hits), 0, PLAIN | MADE_IN_C, hits_slots};
    PyType_Spec line = {MODULE "Line", sizeof(Line), 0, PLAIN, line_slots};
    if (!(zero = PyLong_FromLong(0)) || !(HitsType = add_type(module, &hits))) return -1;
    return add_type(module, &line) ? 0 : -1;
}
