#include "bindings/python_values.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

namespace qpulink {
namespace {

constexpr int kNumpyTypes[] = {NPY_BOOL, NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64, NPY_FLOAT32, NPY_FLOAT64};

nb::object owned(PyObject* object) {
  if (!object) throw nb::python_error();
  return nb::steal(object);
}

PyArrayObject* as_array(nb::handle object) {
  return PyArray_Check(object.ptr()) ? reinterpret_cast<PyArrayObject*>(object.ptr()) : nullptr;
}

std::byte* data_of(nb::handle array) { return static_cast<std::byte*>(PyArray_DATA(as_array(array))); }

[[noreturn]] void refuse(const std::string& expected, nb::handle object) {
  throw MarshalFault("expected " + expected + ", got " + describe(object));
}

nb::object to_object(Scalar scalar, Word word) {
  if (scalar == Scalar::boolean) return nb::bool_(word != 0);
  return owned(is_float(scalar) ? PyFloat_FromDouble(as_float(word)) : PyLong_FromLongLong(as_integer(word)));
}

// Gives the Python int or float that a NumPy scalar, or anything with __index__, stands for.
[[gnu::noinline]] nb::object to_number(Scalar scalar, nb::handle object) {
  PyObject* value = object.ptr();
  if (PyArrayObject* array = as_array(object)) {
    if (PyArray_NDIM(array) != 0 || !PyArray_ISNUMBER(array)) refuse(name_of(scalar), object);
    return to_number(scalar, owned(PyArray_ToScalar(PyArray_DATA(array), array)));
  }
  if (PyArray_IsScalar(value, Bool)) return nb::bool_(PyArrayScalar_VAL(value, Bool) != 0);
  if (PyIndex_Check(value)) return owned(PyNumber_Index(value));
  if (is_float(scalar) && (PyFloat_Check(value) || PyArray_IsScalar(value, Floating)))
    return owned(PyNumber_Float(value));
  refuse(name_of(scalar), object);
}

// The writer checks the range of the word; this checks that there is a word at all.
Word to_word(Scalar scalar, nb::handle object) {
  PyObject* value = object.ptr();
  if (is_float(scalar) && PyFloat_Check(value)) return from_float(PyFloat_AS_DOUBLE(value));
  if (!PyLong_Check(value)) return to_word(scalar, to_number(scalar, object));
  int overflow = 0;
  Word word;
  if (is_float(scalar)) {
    word = from_float(PyLong_AsDouble(value));
    overflow = PyErr_Occurred() != nullptr;
  } else {
    word = Word(PyLong_AsLongLongAndOverflow(value, &overflow));
  }
  if (!overflow) return word;
  PyErr_Clear();
  throw MarshalFault(describe(object) + " does not fit " + name_of(scalar));
}

nb::object new_array(Scalar scalar, uint64_t count) {
  npy_intp size = npy_intp(count);
  PyArray_Descr* type = PyArray_DescrFromType(kNumpyTypes[size_t(scalar)]);
  return owned(PyArray_NewFromDescr(&PyArray_Type, type, 1, &size, nullptr, nullptr, 0, nullptr));
}

nb::object to_array(const Elements& elements) {
  nb::object array = new_array(elements.scalar, elements.count);
  elements.unpack(data_of(array));
  return array;
}

nb::object to_list(const Elements& elements) {
  nb::object list = owned(PyList_New(Py_ssize_t(elements.count)));
  for (size_t i = 0; i < elements.count; i++)
    PyList_SET_ITEM(list.ptr(), Py_ssize_t(i), to_object(elements.scalar, elements[i]).release().ptr());
  return list;
}

uint64_t length_of(Scalar scalar, nb::handle object) {
  PyArrayObject* array = as_array(object);
  if (array ? PyArray_NDIM(array) != 1 : !PySequence_Check(object.ptr()) || PyUnicode_Check(object.ptr()))
    refuse("a vector of " + name_of(scalar), object);
  return nb::len(object);
}

}  // namespace

void load_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

[[gnu::noinline]] std::string describe(nb::handle object) {
  if (as_array(object))
    return nb::str("an array of {} with shape {}").format(object.attr("dtype"), object.attr("shape")).c_str();
  try {
    if (PyExceptionInstance_Check(object.ptr()))
      return nb::cast<nb::bytes>(nb::repr(object).attr("encode")("utf-8", "replace")).c_str();
    return nb::str(nb::module_::import_("reprlib").attr("repr")(object)).c_str();
  } catch (const nb::python_error&) {  // an integer with too many digits to print
    return std::string("a value of type ") + Py_TYPE(object.ptr())->tp_name;
  }
}

nb::object read_object(PayloadReader& reader, Type type) {
  switch (type.shape) {
    case Shape::scalar: return to_object(type.scalar, reader.scalar(type.scalar));
    case Shape::list: return to_list(reader.vector(type.scalar));
    case Shape::array: return to_array(reader.vector(type.scalar));
    case Shape::out: break;
  }
  uint64_t count = reader.out_count(type.scalar);
  nb::object array = new_array(type.scalar, count);
  std::memset(data_of(array), 0, count * size_of(type.scalar));
  return array;
}

void write_object(PayloadWriter& writer, Type type, nb::handle object) {
  if (type.shape == Shape::scalar) return writer.scalar(type.scalar, to_word(type.scalar, object));
  uint64_t count = length_of(type.scalar, object);
  writer.count(count);
  if (type.shape != Shape::out) write_elements(writer, type.scalar, count, object);
}

nb::object read_elements(PayloadReader& reader, Scalar scalar, uint64_t count) {
  return to_array(reader.elements(scalar, count));
}

[[gnu::noinline]] void write_elements(PayloadWriter& writer, Scalar scalar, uint64_t count,
                                      nb::handle object) {
  PyArrayObject* array = as_array(object);
  bool is_plain_array = array && PyArray_CheckExact(object.ptr());
  if (is_plain_array && PyArray_ISCARRAY_RO(array) && uint64_t(PyArray_SIZE(array)) == count) {
    const std::byte* data = data_of(object);
    if (PyArray_TYPE(array) == kNumpyTypes[size_t(scalar)]) return writer.pack(scalar, count, data);
    if (PyArray_TYPE(array) == NPY_UINT8 && !is_float(scalar))  // what decoders return
      return writer.elements(scalar, count, [data](size_t i) { return Word(data[i]); });
  }

  // A copy of our own, since converting an element may run code that changes the original.
  nb::object items = owned(is_plain_array ? PyArray_ToList(array) : PySequence_List(object.ptr()));
  if (!PyList_Check(items.ptr()) || nb::len(items) != count)
    refuse(std::to_string(count) + " elements", object);
  writer.elements(scalar, count,
                  [&](size_t i) { return to_word(scalar, PyList_GET_ITEM(items.ptr(), Py_ssize_t(i))); });
}

}  // namespace qpulink
