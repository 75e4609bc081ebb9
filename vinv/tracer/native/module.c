#include "recorder.h"

Shared shared;

/* Swallow the recorder's own want of stack or memory (0). Anything else came from one of the
   app's signal handlers, and goes on to the app (-1). */
int forgive(void) {
    if (!PyErr_ExceptionMatches(PyExc_RecursionError) && !PyErr_ExceptionMatches(PyExc_MemoryError))
        return -1;
    PyErr_Clear();
    return 0;
}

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

static PyObject *configure(PyObject *module, PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "OOOO!OO", &shared.now, &shared.outside, &shared.hidden,
                          &PyDict_Type, &shared.type_ids, &shared.hash_key, &shared.hooks))
        return NULL;
    Py_INCREF(arguments);
    PyObject *imp = PyImport_ImportModule("_imp");
    if (!imp) return NULL;
    shared.keyed_hash = PyObject_GetAttrString(imp, "source_hash");
    Py_DECREF(imp);
    return shared.keyed_hash ? Py_NewRef(Py_None) : NULL;
}

static int find_variable_methods(void) {
    PyObject *contextvars = PyImport_ImportModule("_contextvars");
    if (!contextvars) return -1;
    PyObject *sample = PyObject_CallMethod(contextvars, "ContextVar", "s", "");
    Py_DECREF(contextvars);
    if (!sample) return -1;
    shared.set = function_of(sample, "set", METH_O);
    shared.get = shared.set ? (void *)function_of(sample, "get", METH_FASTCALL) : NULL;
    Py_DECREF(sample);
    return shared.get ? 0 : -1;
}

static PyMethodDef functions[] = {
    {"configure", configure, METH_VARARGS, NULL},
    {"append", segment_append, METH_O, NULL},
    {"encode_event", segment_encode_event, METH_VARARGS, NULL},
    {"attach", segment_attach, METH_VARARGS, NULL},
    {"detach", segment_detach, METH_NOARGS, NULL},
    {"room", segment_room, METH_NOARGS, NULL},
    {"segment_count", segment_count, METH_NOARGS, NULL},
    {"note_collection", calls_note_collection, METH_VARARGS, NULL},
    {"collecting", calls_collecting, METH_NOARGS, NULL},
    {NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (find_variable_methods() < 0 || add_types(module) < 0)) Py_CLEAR(module);
    return module;
}
