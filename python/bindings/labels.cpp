#include "bellmanite/labels.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

bool read_integer(nb::handle object, std::int64_t& number) {
  return PyLong_CheckExact(object.ptr()) && nb::try_cast(object, number);
}

// A label that C++ cannot hold becomes its text, which is all that messages need.
Label to_label(nb::handle object) {
  std::int64_t number = 0;
  if (read_integer(object, number)) return number;
  if (PyTuple_CheckExact(object.ptr())) {
    Label::Tuple numbers;
    for (const nb::handle item : nb::borrow<nb::tuple>(object)) {
      if (read_integer(item, number)) numbers.push_back(number);
    }
    if (numbers.size() == nb::len(object)) return numbers;
  }
  std::string text;
  if (nb::try_cast(nb::str(object), text)) return text;
  return nb::repr(object).c_str();
}

nb::object to_python(const Label& label) {
  if (const auto* number = std::get_if<std::int64_t>(&label.value())) return nb::int_(*number);
  if (const auto* text = std::get_if<std::string>(&label.value())) return nb::cast(*text);
  nb::list numbers;
  for (const std::int64_t number : std::get<Label::Tuple>(label.value())) numbers.append(number);
  return nb::tuple(numbers);
}

}  // namespace

void bind_labels(nb::module_& module) {
  nb::class_<Labels>(module, "Labels")
      .def_static("range", &Labels::range)
      .def_static("of_integers",
                  [](const Input<std::int64_t>& array) {
                    const auto numbers = span_of(array);
                    return Labels(std::vector<Label>(numbers.begin(), numbers.end()));
                  })
      .def_static("of_objects",
                  [](const nb::typed<nb::tuple, nb::object, nb::ellipsis>& objects) {
                    std::vector<Label> labels;
                    labels.reserve(objects.size());
                    for (const nb::handle object : objects) labels.push_back(to_label(object));
                    // Objects that differ may print alike, so only Python can tell them apart.
                    return Labels::computed(
                        static_cast<std::int32_t>(objects.size()),
                        [labels = std::move(labels)](std::int32_t at) { return labels[at]; });
                  })
      .def("__len__", &Labels::size)
      .def_prop_ro("is_range", &Labels::is_range)
      .def("to_list", [](const Labels& labels) {
        nb::typed<nb::list, nb::any> objects;
        for (std::int32_t i = 0; i < labels.size(); ++i) objects.append(to_python(labels[i]));
        return objects;
      });
}

}  // namespace bellmanite::python
