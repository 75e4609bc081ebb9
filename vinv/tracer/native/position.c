/* The position: a context variable that is cheap to set.

   `ContextVar.set` builds a new immutable mapping, which costs as much as the rest of recording a
   call. So the variable holds a cell, and the cell is overwritten for as long as no other context
   can see it. Reference counts tell: a copy of the context shares its mapping, and setting another
   variable shares or copies the mapping's nodes. In any doubt, the variable gets a new cell. */

#include "recorder.h"

enum { DEEPEST = 4 };

typedef struct {
    PyObject_HEAD
    PyObject *position;
    PyObject *mapping;        /* a weak reference to the one that it was put in, or NULL */
    PyObject *nodes[DEEPEST]; /* from there to the cell; they live as long as the mapping */
    int depth;
} Cell;

static PyTypeObject *CellType, *ContextType;
static PyObject *variable;
/* `ContextVar.get` and `.set`, which the limited API offers only as methods. */
static PyObject *(*variable_get)(PyObject *variable, PyObject *const *arguments, Py_ssize_t count);
static PyCFunction variable_set;
static unsigned long collecting_thread;

int collecting(void) {
    return collecting_thread && collecting_thread == PyThread_get_thread_ident();
}

static PyObject *position_collecting(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(collecting());
}

static PyObject *note_collection(PyObject *module, PyObject *arguments) {
    PyObject *phase, *details;
    if (!PyArg_ParseTuple(arguments, "UO", &phase, &details)) return NULL;
    int starting = PyUnicode_CompareWithASCIIString(phase, "start") == 0;
    collecting_thread = starting ? PyThread_get_thread_ident() : 0;
    return Py_NewRef(Py_None);
}

/* Finding the way from a token to its cell, as `gc.get_referents` would. */

static int visit_referents(PyObject *object, visitproc visit, void *arg) {
    traverseproc traverse = (traverseproc)PyType_GetSlot(Py_TYPE(object), Py_tp_traverse);
    return traverse ? traverse(object, visit, arg) : 0;
}

static int take_context(PyObject *object, void *found) {
    return Py_TYPE(object) == ContextType && (*(PyObject **)found = object);
}

static int take_other(PyObject *object, void *found) {
    return Py_TYPE(object) != ContextType && (*(PyObject **)found = object);
}

static int find_cell(PyObject *object, void *arg) {
    Cell *cell = arg;
    if (object == (PyObject *)cell) return 1;
    if (cell->depth == DEEPEST || (cell->depth && Py_TYPE(object) != Py_TYPE(cell->nodes[0])))
        return 0;
    cell->nodes[cell->depth++] = object;
    if (visit_referents(object, find_cell, cell)) return 1;
    cell->depth--;
    return 0;
}

static void note_owner(Cell *cell, PyObject *token) {
    PyObject *context, *mapping;
    if (!visit_referents(token, take_context, &context) ||
        !visit_referents(context, take_other, &mapping) ||
        !visit_referents(mapping, find_cell, cell))
        return;
    Py_INCREF(mapping); /* making the reference may start the collector */
    if (!(cell->mapping = PyWeakref_NewRef(mapping, NULL))) PyErr_Clear();
    Py_DECREF(mapping);
}

/* Whether there is only one way to reach the cell, which must then be the caller's context. */
static int is_private(Cell *cell) {
    if (Py_REFCNT((PyObject *)cell) != 1 || !cell->mapping) return 0;
    PyObject *mapping = PyWeakref_GetObject(cell->mapping);
    if (mapping == Py_None || Py_REFCNT(mapping) != 1) return 0;
    for (int index = 0; index < cell->depth; index++)
        if (Py_REFCNT(cell->nodes[index]) != 1) return 0;
    return 1;
}

/* Borrowed from the context. With a default, `get` fails only while Python shuts down. */
static PyObject *held(void) {
    PyObject *value = variable_get(variable, NULL, 0);
    Py_XDECREF(value);
    return value;
}

static PyObject *opened(PyObject *value) {
    return value && Py_TYPE(value) == CellType ? ((Cell *)value)->position : value;
}

PyObject *peek_position(void) { return opened(held()); }

static int set_anew(PyObject *position) {
    Cell *cell = (Cell *)PyType_GenericAlloc(CellType, 0);
    if (!cell) return forgive();
    cell->position = Py_NewRef(position);
    PyObject *token = variable_set(variable, (PyObject *)cell);
    if (token) note_owner(cell, token);
    Py_DECREF(cell);
    Py_XDECREF(token);
    return token ? 0 : forgive();
}

/* 0, or -1 with an exception that the app must see. */
int set_position(PyObject *position) {
    if (collecting()) return 0;
    Cell *cell = (Cell *)held();
    if (!cell) return forgive();
    if (Py_TYPE((PyObject *)cell) != CellType || !is_private(cell)) return set_anew(position);
    PyObject *before = cell->position;
    cell->position = Py_NewRef(position);
    Py_DECREF(before);
    return 0;
}

static int cell_traverse(Cell *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->position);
    Py_VISIT(self->mapping);
    return 0;
}

static void cell_dealloc(Cell *self) {
    PyObject_GC_UnTrack(self);
    Py_CLEAR(self->mapping);
    Py_CLEAR(self->position);
    release((PyObject *)self);
}

static PyType_Slot cell_slots[] = {
    {Py_tp_traverse, cell_traverse}, {Py_tp_dealloc, cell_dealloc}, {0}};

/* Now stands in for the variable, in Python. */

static PyObject *now_get(PyObject *self, PyObject *unused) { return Py_XNewRef(peek_position()); }

static PyObject *now_set(PyObject *self, PyObject *position) {
    return set_position(position) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef now_methods[] = {
    {"get", now_get, METH_NOARGS}, {"set", now_set, METH_O}, {NULL}};

static PyType_Slot now_slots[] = {{Py_tp_methods, now_methods}, {0}};

static PyTypeObject *NowType;

static PyObject *adopt(PyObject *module, PyObject *given) {
    variable = Py_NewRef(given);
    return PyType_GenericAlloc(NowType, 0);
}

static PyObject *position_of(PyObject *module, PyObject *value) { return Py_NewRef(opened(value)); }

static PyMethodDef functions[] = {
    {"adopt", adopt, METH_O},
    {"position_of", position_of, METH_O},
    {"note_collection", note_collection, METH_VARARGS},
    {"collecting", position_collecting, METH_NOARGS},
    {NULL},
};

/* The C function behind a method, if it is called in the way that we expect. */
static PyCFunction function_of(PyObject *owner, const char *name, int flags) {
    PyObject *method = PyObject_GetAttrString(owner, name);
    if (!method) return NULL;
    int expected = PyCFunction_GetFlags(method) == flags;
    PyCFunction function = expected ? PyCFunction_GetFunction(method) : NULL;
    Py_DECREF(method);
    if (!function) PyErr_Format(PyExc_ImportError, "ContextVar.%s has changed", name);
    return function;
}

static int find_variable_methods(void) {
    PyObject *contextvars = PyImport_ImportModule("_contextvars");
    if (!contextvars) return -1;
    ContextType = (PyTypeObject *)PyObject_GetAttrString(contextvars, "Context");
    PyObject *sample = ContextType ? PyObject_CallMethod(contextvars, "ContextVar", "s", "") : NULL;
    Py_DECREF(contextvars);
    if (!sample) return -1;
    variable_set = function_of(sample, "set", METH_O);
    variable_get = variable_set ? (void *)function_of(sample, "get", METH_FASTCALL) : NULL;
    Py_DECREF(sample);
    return variable_get ? 0 : -1;
}

int add_position(PyObject *module) {
    PyType_Spec cell = {MODULE "Cell", sizeof(Cell), 0, COLLECTED | MADE_IN_C, cell_slots};
    PyType_Spec now = {MODULE "Now", sizeof(PyObject), 0, PLAIN | MADE_IN_C, now_slots};
    if (find_variable_methods() < 0) return -1;
    if (!(CellType = add_type(module, &cell)) || !(NowType = add_type(module, &now))) return -1;
    return PyModule_AddFunctions(module, functions);
}
