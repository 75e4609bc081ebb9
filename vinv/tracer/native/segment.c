/* The segment being written. The GIL is the lock. */

#include "recorder.h"

#include <string.h>
#include <sys/mman.h>

static Header detached = {.committed = sizeof(Header)};
static Header *header = &detached;
static size_t capacity = sizeof(Header), attached;

void count_drop(void) { header->dropped++; }

/* 1 when written, 0 when dropped, -1 with an exception that the app must see. */
int append_bytes(const void *data, size_t size) {
    while (header->committed + size > capacity) {
        PyObject *made = PyObject_CallMethod(shared.hooks, "make_room", "n", (Py_ssize_t)size);
        int has_room = made == Py_True;
        Py_XDECREF(made);
        if (!has_room) {
            count_drop();
            return made ? 0 : forgive();
        }
    }
    memcpy((char *)header + header->committed, data, size);
    __atomic_store_n(&header->committed, header->committed + size, __ATOMIC_RELEASE);
    return 1;
}

PyObject *segment_append(PyObject *module, PyObject *bytes) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) < 0) return NULL;
    int written = append_bytes(data, (size_t)size);
    return written < 0 ? NULL : PyBool_FromLong(written);
}

/* encode_event(text: bytes, ids: list[int]) -> bytes, in whole slots. */
PyObject *segment_encode_event(PyObject *module, PyObject *arguments) {
    const char *text;
    Py_ssize_t text_size;
    PyObject *ids;
    if (!PyArg_ParseTuple(arguments, "y#O!", &text, &text_size, &PyList_Type, &ids)) return NULL;
    uint32_t sizes[2] = {(uint32_t)text_size, (uint32_t)(PyList_Size(ids) * sizeof(int64_t))};
    size_t chunk = sizeof(Record) - 1;
    size_t slots = (sizeof sizes + sizes[0] + sizes[1] + chunk - 1) / chunk;
    PyObject *encoded = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(slots * sizeof(Record)));
    if (!encoded) return NULL;

    /* Laid out in one piece first, then spread from the end to make way for each slot's kind. */
    char *data = memset(PyBytes_AsString(encoded), 0, slots * sizeof(Record));
    memcpy(data, sizes, sizeof sizes);
    memcpy(data + sizeof sizes, text, sizes[0]);
    for (size_t index = 0; index < sizes[1] / sizeof(int64_t); index++) {
        int64_t id = PyLong_AsLongLong(PyList_GetItem(ids, (Py_ssize_t)index));
        memcpy(data + sizeof sizes + sizes[0] + index * sizeof id, &id, sizeof id);
    }
    for (size_t slot = slots; slot--;) {
        memmove(data + slot * sizeof(Record) + 1, data + slot * chunk, chunk);
        data[slot * sizeof(Record)] = slot ? CONTINUED : EVENT;
    }
    return encoded;
}

static void switch_to(Header *next, size_t size) {
    if (header != &detached) munmap(header, capacity);
    header = next;
    capacity = size;
}

PyObject *segment_attach(PyObject *module, PyObject *arguments) {
    int fd;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "in", &fd, &size)) return NULL;
    Header *next = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (next == MAP_FAILED) return PyErr_SetFromErrno(PyExc_OSError);
    next->dropped = header->dropped;
    __atomic_store_n(&header->sealed, 1, __ATOMIC_RELEASE);
    switch_to(next, (size_t)size);
    attached++;
    return Py_NewRef(Py_None);
}

PyObject *segment_detach(PyObject *module, PyObject *unused) {
    detached.dropped = attached = 0;
    switch_to(&detached, sizeof(Header));
    return Py_NewRef(Py_None);
}

PyObject *segment_room(PyObject *module, PyObject *unused) {
    return PyLong_FromSize_t(capacity - header->committed);
}

PyObject *segment_count(PyObject *module, PyObject *unused) { return PyLong_FromSize_t(attached); }
