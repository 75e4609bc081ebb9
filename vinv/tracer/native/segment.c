/* The segment being written. The GIL is the lock. */

#include "recorder.h"

#include <string.h>
#include <sys/mman.h>

#if defined(__linux__) && !defined(MADV_POPULATE_WRITE)
#define MADV_POPULATE_WRITE 23 /* older headers lack it, and kernels before 5.14 refuse it */
#endif

enum { STRETCH = 1 << 17 };

static Header detached = {.committed = sizeof(Header)};
static Header *header = &detached;
static size_t capacity = sizeof(Header), populated, attached;

void count_drop(void) { header->dropped++; }

/* Map the next pages in one system call, where each would otherwise take a fault of its own. */
static void populate(void) {
    size_t size = capacity - populated < STRETCH ? capacity - populated : STRETCH;
#ifdef MADV_POPULATE_WRITE
    madvise((char *)header + populated, size, MADV_POPULATE_WRITE);
#endif
    populated += size;
}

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
    while (header->committed + size > populated) populate();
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

static size_t event_size(size_t text_size, size_t count) {
    size_t chunk = sizeof(Record) - 1, size = 2 * sizeof(uint32_t) + text_size + 8 * count;
    return (size + chunk - 1) / chunk * sizeof(Record);
}

/* Copies to `data + at`, stepping over each slot's kind, and gives where to go on. */
static size_t spread(char *data, size_t at, const void *source, size_t size) {
    for (size_t done = 0, part; done < size; done += part, at += part) {
        if (at % sizeof(Record) == 0) {
            data[at] = at ? CONTINUED : EVENT;
            at++;
        }
        part = sizeof(Record) - at % sizeof(Record);
        if (part > size - done) part = size - done;
        memcpy(data + at, (const char *)source + done, part);
    }
    return at;
}

static void encode(char *data, const char *text, size_t text_size, const int64_t *ids, size_t count) {
    uint32_t sizes[2] = {(uint32_t)text_size, (uint32_t)(count * sizeof *ids)};
    size_t at = spread(data, spread(data, 0, sizes, sizeof sizes), text, text_size);
    at = spread(data, at, ids, sizes[1]);
    memset(data + at, 0, event_size(text_size, count) - at);
}

/* As `append_bytes`. */
int append_event(const char *text, size_t text_size, const int64_t *ids, size_t count) {
    size_t size = event_size(text_size, count);
    char few[8 * sizeof(Record)], *data = with_room(few, sizeof few, size);
    if (!data) return -1;
    encode(data, text, text_size, ids, count);
    int written = append_bytes(data, size);
    if (data != few) PyMem_Free(data);
    return written;
}

/* encode_event(text: bytes, ids: list[int]) -> bytes, in whole slots. */
PyObject *segment_encode_event(PyObject *module, PyObject *arguments) {
    const char *text;
    Py_ssize_t text_size;
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "y#O!", &text, &text_size, &PyList_Type, &list)) return NULL;
    size_t count = (size_t)PyList_Size(list);
    int64_t *ids = PyMem_Malloc(count * sizeof *ids);
    if (!ids) return PyErr_NoMemory();
    for (size_t index = 0; index < count; index++)
        ids[index] = PyLong_AsLongLong(PyList_GetItem(list, (Py_ssize_t)index));
    Py_ssize_t size = (Py_ssize_t)event_size((size_t)text_size, count);
    PyObject *encoded = PyBytes_FromStringAndSize(NULL, size);
    if (encoded) encode(PyBytes_AsString(encoded), text, (size_t)text_size, ids, count);
    PyMem_Free(ids);
    return encoded;
}

static void switch_to(Header *next, size_t size) {
    if (header != &detached) munmap(header, capacity);
    header = next;
    capacity = size;
    populated = 0;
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
    forget_process();
    switch_to(&detached, sizeof(Header));
    return Py_NewRef(Py_None);
}

PyObject *segment_room(PyObject *module, PyObject *unused) {
    return PyLong_FromSize_t(capacity - header->committed);
}

PyObject *segment_count(PyObject *module, PyObject *unused) { return PyLong_FromSize_t(attached); }
