// A program of another name, with Python linked into it. Python calls back into hoard().
#include <Python.h>

static void *volatile kept;

static PyObject *hoard(PyObject *self, PyObject *unused)
{
    (void)self;
    (void)unused;
    kept = malloc(9000000);
    Py_RETURN_NONE;
}

int main(void)
{
    static PyMethodDef method = {"hoard", hoard, METH_NOARGS, NULL};

    Py_Initialize();
    PyObject_SetAttrString(PyImport_AddModule("__main__"), "hoard", PyCFunction_New(&method, NULL));
    _exit(PyRun_SimpleString("def script(): hoard()\nscript()"));
}
