/* A value as a tag and 64 bits. Only exact builtin types are looked into. */

#include "recorder.h"

#include <string.h>

enum { LONGEST_HASHED = 4096, RECENT_TEXTS = 256, RECENT_TYPES = 64 };

static struct {
    PyTypeObject *type;
    uint32_t id;
} recent_types[RECENT_TYPES];

static int64_t pair(Py_ssize_t high, uint32_t low) {
    return (int64_t)(high & 0x7FFFFFFF) << 32 | low;
}

/* Each of these returns the tag, or -1 with an exception set. */

static int summarise_int(PyObject *value, Scope *scope, int64_t *bits) {
    PyObject *secrets = scope->secret_numbers;
    if (secrets && secrets != Py_None) {
        int found = PySet_Contains(secrets, value);
        if (found) return found < 0 ? -1 : REDACTED;
    }
    int overflow;
    *bits = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) return INT;
    PyObject *length = PyObject_CallMethod(value, "bit_length", NULL);
    if (!length) return -1;
    *bits = overflow * PyLong_AsLongLong(length);
    Py_DECREF(length);
    return BIG_INT;
}

static int hash_text(PyObject *value, int tag, uint32_t *hash) {
    PyObject *bytes =
        tag == STR ? PyUnicode_AsEncodedString(value, NULL, "surrogatepass") : Py_NewRef(value);
    if (!bytes) return -1;
    *hash = keyed_hash(PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
    Py_DECREF(bytes);
    return tag;
}

static int summarise_text(PyObject *value, int tag, int64_t *bits) {
    /* One string is usually handed down through several calls, and remembers Python's own hash. */
    static struct {
        Py_hash_t plain;
        uint32_t keyed;
    } recent[RECENT_TEXTS];

    Py_ssize_t size = tag == STR ? PyUnicode_GetLength(value) : PyBytes_Size(value);
    uint32_t hash = 0;
    if (size && size <= LONGEST_HASHED) {
        Py_hash_t plain = PyObject_Hash(value) ^ tag;
        size_t at = (size_t)plain % RECENT_TEXTS;
        if (recent[at].plain != plain) {
            if (hash_text(value, tag, &hash) < 0) return -1;
            recent[at].plain = plain;
            recent[at].keyed = hash;
        }
        hash = recent[at].keyed;
    }
    *bits = pair(size, hash);
    return tag;
}

/* A class has gone, and another may get its address. */
PyObject *summary_forget_types(PyObject *module, PyObject *unused) {
    memset(recent_types, 0, sizeof recent_types);
    return Py_NewRef(Py_None);
}

static int look_up_type(PyTypeObject *type, uint32_t *number) {
    PyObject *address = PyLong_FromVoidPtr(type);
    if (!address) return -1;
    PyObject *id = Py_XNewRef(PyDict_GetItemWithError(shared.type_ids, address));
    Py_DECREF(address);
    if (!id) id = PyObject_CallMethod(shared.hooks, "name_type", "(O)", type);
    if (!id) return -1;
    *number = (uint32_t)PyLong_AsUnsignedLongMask(id);
    Py_DECREF(id);
    return 0;
}

static int summarise_object(PyObject *value, PyTypeObject *type, int64_t *bits) {
    size_t at = ((uint64_t)(uintptr_t)type * 0x9E3779B97F4A7C15u >> 32) % RECENT_TYPES;
    uint32_t id = recent_types[at].id;
    if (recent_types[at].type != type || !id) {
        if (look_up_type(type, &id) < 0) return -1;
        recent_types[at].type = type;
        recent_types[at].id = id;
    }
    int sized = type == &PyDict_Type || type == &PyList_Type || type == &PyTuple_Type ||
                type == &PySet_Type || type == &PyFrozenSet_Type;
    *bits = pair(sized ? PyObject_Size(value) : 0, id);
    return sized ? SIZED : OBJECT;
}

static int summarise_value(PyObject *value, Scope *scope, int64_t *bits) {
    PyTypeObject *type = Py_TYPE(value);
    if (type == &PyLong_Type) return summarise_int(value, scope, bits);
    if (type == &PyUnicode_Type) return summarise_text(value, STR, bits);
    if (type == &PyBytes_Type) return summarise_text(value, BYTES, bits);
    if (value == Py_None) return NONE;
    if (value == shared.hidden) return REDACTED;
    if (type == &PyBool_Type) {
        *bits = value == Py_True;
        return BOOL;
    }
    if (type == &PyFloat_Type) {
        double number = PyFloat_AsDouble(value);
        memcpy(bits, &number, sizeof number);
        return FLOAT;
    }
    return summarise_object(value, type, bits);
}

/* 0, or -1 with an exception that the app must see. */
int summarise(PyObject *value, Scope *scope, Record *record, int index) {
    int64_t bits = 0;
    int tag = summarise_value(value, scope, &bits);
    record->tags[index] = tag < 0 ? ABSENT : (uint8_t)tag;
    record->values[index] = tag < 0 ? 0 : bits;
    return tag < 0 ? forgive() : 0;
}
