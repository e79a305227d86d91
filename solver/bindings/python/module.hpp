// What the files of sluice._core share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "untyped_solver.hpp"

namespace nb = nanobind;

namespace sluice::bindings {

/// On the host or on a GPU.
template <class... Traits>
using Array = nb::ndarray<nb::ndim<1>, nb::c_contig, Traits...>;

inline Scalar scalar_of(nb::dlpack::dtype type) {
  if (type == nb::dtype<float>()) return Scalar::real32;
  if (type == nb::dtype<double>()) return Scalar::real64;
  if (type == nb::dtype<std::complex<float>>()) return Scalar::complex64;
  if (type == nb::dtype<std::complex<double>>()) return Scalar::complex128;
  throw nb::type_error("the values must be float32, float64, complex64 or complex128");
}

inline Indices indices_of(const Array<nb::ro>& array) {
  if (array.device_type() != nb::device::cpu::value) throw nb::type_error("the indices must lie on the host");
  if (array.dtype() == nb::dtype<std::int32_t>()) return {static_cast<const std::int32_t*>(array.data()), array.size()};
  if (array.dtype() == nb::dtype<std::int64_t>()) return {static_cast<const std::int64_t*>(array.data()), array.size()};
  throw nb::type_error("the indices must be int32 or int64");
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  /// When Python shuts down, it ends a daemon thread that asks for the GIL by unwinding its stack. Through C++ frames
  /// that would abort the process, so the thread sleeps until the exit instead.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Lets Python handle its signals, so that Ctrl-C cancels a call. Its exception stays pending.
inline bool signal_has_raised() {
  if (gettid() != getpid()) return false;  // Only the main thread handles them.
  const nb::gil_scoped_acquire gil;
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

inline Options options_of(const nb::dict& settings) {
  Options options;
  options.interrupted = signal_has_raised;
  for (const auto [key, value] : settings) {
    const auto name = nb::cast<std::string_view>(key);
    if (name == "permutation") {
      options.permutation = nb::cast<std::vector<std::int64_t>>(value);
      options.ordering = Ordering::given;
    } else if (nb::isinstance<nb::str>(value)) {
      set_choice(options, name, nb::cast<std::string_view>(value));
    } else {
      set_option(options, name, nb::cast<double>(nb::float_(value)));
    }
  }
  return options;
}

/// An `UntypedSolver`, `UntypedSchur` or `UntypedBatch`, as Python holds it.
template <class Untyped>
class Held {
 public:
  /// `more` is for `Untyped::make`.
  template <class... More>
  Held(const Array<nb::ro>& like, const nb::dict& settings, More... more)
      : dtype_(like.dtype()), scalar_(scalar_of(like.dtype())) {
    const Options options = options_of(settings);
    on_gpu_ = options.arrays_on_gpu;
    solver_ = Untyped::make(scalar_, options, more...);
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  /// The child of a fork must not free what its parent has on a GPU.
  ~Held() {
    if (getpid() != process_) std::ignore = solver_.release();
  }

  Untyped* operator->() const { return solver_.get(); }

  template <class AnyArray>
  auto scalars(const AnyArray& array) const {
    if (scalar_of(array.dtype()) != scalar_) throw nb::type_error("the array is not of the solver's type");
    if (!on_gpu_ && array.device_type() != nb::device::cpu::value) throw nb::type_error("the array is not on the host");
    return Scalars<std::remove_pointer_t<decltype(array.data())>>{array.data(), array.size()};
  }

  nb::dlpack::dtype dtype() const { return dtype_; }

 private:
  nb::dlpack::dtype dtype_;
  Scalar scalar_;
  bool on_gpu_ = false;
  std::unique_ptr<Untyped> solver_;
  pid_t process_ = getpid();
};

using PythonSolver = Held<UntypedSolver>;
using In = const Array<nb::ro>&;

inline Pattern pattern_of(bool by_rows, In starts, In inner, int symmetry) {
  const std::int64_t order = static_cast<std::int64_t>(starts.size()) - 1;
  return (by_rows ? Pattern::csr : Pattern::csc)(order, indices_of(starts), indices_of(inner))
      .triangle_of(static_cast<Pattern::Symmetry>(symmetry));
}

/// Adds what is done with factors besides a checked solve, and the Schur complement.
void define_factors(nb::module_& module, nb::class_<PythonSolver>& solver);
void define_batch(nb::module_& module);

}  // namespace sluice::bindings
