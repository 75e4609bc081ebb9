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

static PyObject *configure(PyObject *module, PyObject *arguments) {
    PyObject *now;
    if (!PyArg_ParseTuple(arguments, "OOOO!OO", &now, &shared.outside, &shared.hidden,
                          &PyDict_Type, &shared.type_ids, &shared.hash_key, &shared.hooks))
        return NULL;
    Py_INCREF(arguments);
    PyObject *imp = PyImport_ImportModule("_imp");
    if (!imp) return NULL;
    shared.keyed_hash = PyObject_GetAttrString(imp, "source_hash");
    Py_DECREF(imp);
    if (!shared.keyed_hash || !(shared.get_position = PyObject_GetAttrString(now, "get")) ||
        !(shared.set_position = PyObject_GetAttrString(now, "set")))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"configure", configure, METH_VARARGS, NULL},
    {"append", segment_append, METH_O, NULL},
    {"attach", segment_attach, METH_VARARGS, NULL},
    {"detach", segment_detach, METH_NOARGS, NULL},
    {"room", segment_room, METH_NOARGS, NULL},
    {NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && add_types(module) < 0) Py_CLEAR(module);
    return module;
}
