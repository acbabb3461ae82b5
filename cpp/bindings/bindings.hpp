// What the binding files share: conversions between the core's types and plain Python values.
//
//   struct with fields()  <->  dict with every key, or with any of them if it has kDefaults
//   enum with names()     <->  str
//   SharedArray           <->  flat NumPy array, borrowed on the way in
//   Context               <-   (threads, progress callback or None)
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <string>

#include "bindings/gil.hpp"
#include "common/context.hpp"
#include "common/shared_array.hpp"

namespace safessl {

namespace py = pybind11;
using ReleaseGil = py::call_guard<WithoutGil>;

template <class T>
concept HasFields = requires(T value) { value.fields([](const char*, auto&) {}); };

template <class T>
concept HasNames = std::is_enum_v<T> && requires(T value) { names(value); };

// One function a binding file; module.cpp calls them all.
void bind_choose(py::module_& module);
void bind_data(py::module_& module);
void bind_safe(py::module_& module);
void bind_kernel(py::module_& module);
void bind_methods(py::module_& module);
void bind_pool(py::module_& module);
void bind_relevance(py::module_& module);

}  // namespace safessl

namespace pybind11::detail {

template <safessl::HasFields T>
struct type_caster<T> {
  PYBIND11_TYPE_CASTER(T, const_name("dict"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<dict>(source)) return false;
    const auto items = reinterpret_borrow<dict>(source);
    std::size_t known = 0;
    value.fields([&](const char* key, const auto&) { known += items.contains(key) ? 1 : 0; });
    if (known != items.size()) return false;  // of a variant, it may be another alternative
    value.fields([&]<class Field>(const char* key, Field& field) {
      if (items.contains(key)) {
        field = items[key].template cast<Field>();
      } else if constexpr (!requires { T::kDefaults; }) {
        throw value_error(std::string("the model is damaged: it lacks '") + key + "'");
      }
    });
    return true;
  }

  static handle cast(T source, return_value_policy /*policy*/, handle /*parent*/) {
    dict items;
    source.fields([&](const char* key, auto& field) {
      items[key] = pybind11::cast(std::move(field), return_value_policy::move);
    });
    return items.release();
  }
};

template <safessl::HasNames T>
struct type_caster_enum_type_enabled<T> : std::false_type {};

template <safessl::HasNames T>
struct type_caster<T> {
  PYBIND11_TYPE_CASTER(T, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<str>(source)) return false;
    constexpr auto kNames = names(T{});
    const auto found = std::ranges::find(kNames, source.cast<std::string>());
    if (found == kNames.end()) return false;
    value = static_cast<T>(found - kNames.begin());
    return true;
  }

  static handle cast(T source, return_value_policy /*policy*/, handle /*parent*/) {
    return str(names(source)[static_cast<std::size_t>(source)]).release();
  }
};

template <class T>
struct type_caster<safessl::SharedArray<T>> {
  PYBIND11_TYPE_CASTER(safessl::SharedArray<T>, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    const auto values = array_t<T, array::c_style | array::forcecast>::ensure(source);
    if (!values) return false;
    value = {std::shared_ptr<const T>(safessl::keep_alive(values), values.data()), values.size()};
    return true;
  }

  static handle cast(const safessl::SharedArray<T>& source, return_value_policy /*policy*/,
                     handle /*parent*/) {
    array_t<T> values(source.size());  // NumPy's own copy would give up the GIL
    std::copy_n(source.data(), source.size(), values.mutable_data());
    return values.release();
  }
};

template <>
struct type_caster<safessl::Context> {
  static constexpr auto name = const_name("tuple");
  template <class>
  using cast_op_type = safessl::Context&;

  bool load(handle source, bool /*convert*/) {
    const auto [threads, callback] = source.cast<std::pair<int, handle>>();
    context.emplace(threads, [progress = callback](safessl::Index done, safessl::Index total) {
      safessl::report_progress(progress, done, total);
    });
    return true;
  }

  explicit operator safessl::Context&() { return context.value(); }

  std::optional<safessl::Context> context;
};

}  // namespace pybind11::detail
