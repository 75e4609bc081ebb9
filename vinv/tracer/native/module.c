#include "recorder.h"

#include <string.h>

#define INTERFACE 3 /* as `_vinv_probe/binary.py` expects it */

Shared shared;

/* Swallow the recorder's own want of stack or memory (0). Anything else came from one of the
   app's signal handlers, and goes on to the app (-1). */
int forgive(void) {
    if (!PyErr_ExceptionMatches(PyExc_RecursionError) && !PyErr_ExceptionMatches(PyExc_MemoryError))
        return -1;
    PyErr_Clear();
    return 0;
}

/* The last step in freeing an object of one of our collected types. */
void release(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* `few` if it is large enough, or else memory for the caller to free, or NULL with an exception. */
char *with_room(char *few, size_t size, size_t needed) {
    char *room = needed <= size ? few : PyMem_Malloc(needed);
    if (!room) PyErr_NoMemory();
    return room;
}

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static PyObject *configure(PyObject *module, PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "OOO!KO", &shared.outside, &shared.hidden, &PyDict_Type,
                          &shared.type_ids, &shared.hash_key, &shared.hooks))
        return NULL;
    Py_INCREF(arguments);
    shared.hash_rounds = strncmp(Py_GetVersion(), "3.10.", 5) == 0 ? 2 : 1;
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"configure", configure, METH_VARARGS, NULL},
    {"append", segment_append, METH_O, NULL},
    {"encode_event", segment_encode_event, METH_VARARGS, NULL},
    {"attach", segment_attach, METH_VARARGS, NULL},
    {"detach", segment_detach, METH_NOARGS, NULL},
    {"room", segment_room, METH_NOARGS, NULL},
    {"segment_count", segment_count, METH_NOARGS, NULL},
    {"forget_types", summary_forget_types, METH_NOARGS, NULL},
    {NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (add_position(module) < 0 || add_runs(module) < 0 || add_calls(module) < 0 ||
                   add_lines(module) < 0 || PyModule_AddIntMacro(module, INTERFACE) < 0))
        Py_CLEAR(module);
    return module;
}
