/* A module of Python with two leaks, for service.py. */
#include <Python.h>

static void *volatile scratch;

static PyObject *digest(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;
    scratch = malloc(8192); /* block */
    Py_RETURN_NONE;
}

static PyObject *label(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;

    PyObject *text = PyBytes_FromStringAndSize(NULL, 200); /* reference */

    return PyTuple_Pack(1, text);
}

PyMODINIT_FUNC PyInit_extension(void)
{
    static PyMethodDef methods[] = {
        {"digest", digest, METH_NOARGS, NULL}, {"label", label, METH_NOARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", .m_methods = methods};

    return PyModule_Create(&module);
}
