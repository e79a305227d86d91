// sluice._core: the solver over flat arrays. The conventions of SciPy are added in sluice/__init__.py.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "untyped_solver.hpp"

namespace nb = nanobind;

namespace sluice::bindings {
namespace {

template <class... Traits>
using Array = nb::ndarray<nb::ndim<1>, nb::c_contig, nb::device::cpu, Traits...>;

Scalar scalar_of(nb::dlpack::dtype type) {
  if (type == nb::dtype<float>()) return Scalar::real32;
  if (type == nb::dtype<double>()) return Scalar::real64;
  if (type == nb::dtype<std::complex<float>>()) return Scalar::complex64;
  if (type == nb::dtype<std::complex<double>>()) return Scalar::complex128;
  throw nb::type_error("the values must be float32, float64, complex64 or complex128");
}

Indices indices_of(const Array<nb::ro>& array) {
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
bool signal_has_raised() {
  if (gettid() != getpid()) return false;  // Only the main thread handles them.
  const nb::gil_scoped_acquire gil;
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

Options options_of(const nb::dict& settings) {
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

class PythonSolver {
 public:
  PythonSolver(const Array<nb::ro>& like, const nb::dict& settings)
      : scalar_(scalar_of(like.dtype())), solver_(UntypedSolver::make(scalar_, options_of(settings))) {}
  PythonSolver(const PythonSolver&) = delete;
  PythonSolver& operator=(const PythonSolver&) = delete;

  /// The child of a fork must not free what its parent has on a GPU.
  ~PythonSolver() {
    if (getpid() != process_) std::ignore = solver_.release();
  }

  UntypedSolver* operator->() const { return solver_.get(); }

  template <class AnyArray>
  auto scalars(const AnyArray& array) const {
    if (scalar_of(array.dtype()) != scalar_) throw nb::type_error("the array is not of the solver's type");
    return Scalars<std::remove_pointer_t<decltype(array.data())>>{array.data(), array.size()};
  }

 private:
  Scalar scalar_;
  std::unique_ptr<UntypedSolver> solver_;
  pid_t process_ = getpid();
};

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto raise = [&](const char* module, const char* name) {
      PyErr_SetString(nb::module_::import_(module).attr(name).ptr(), error.what());
    };
    if (PyErr_Occurred() != nullptr) return;  // That of a signal handler.
    switch (error.failure()) {
      case Failure::bad_input: return raise("builtins", "ValueError");
      case Failure::singular: return raise("sluice", "SingularError");
      case Failure::inaccurate: return raise("sluice", "AccuracyError");
      case Failure::indefinite: return raise("sluice", "IndefiniteError");
      case Failure::out_of_memory: return raise("builtins", "MemoryError");
      case Failure::device:
      case Failure::cancelled: return raise("builtins", "RuntimeError");
    }
  }
}

void define(nb::module_& module) {
  using In = const Array<nb::ro>&;
  using Self = const PythonSolver&;
  const nb::call_guard<WithoutGil> without_gil;

  nb::set_leak_warnings(false);  // They would blame any daemon thread that still holds factors at the exit.
  module.attr("version") = SLUICE_VERSION;
  nb::register_exception_translator(raise_in_python);
  nb::class_<PythonSolver>(module, "Solver")
      .def(nb::init<In, const nb::dict&>())
      .def(
          "analyze",
          [](Self self, bool by_rows, In starts, In inner, In values, int symmetry) {
            const std::int64_t order = static_cast<std::int64_t>(starts.size()) - 1;
            const auto layout = by_rows ? Pattern::csr : Pattern::csc;
            self->analyze(layout(order, indices_of(starts), indices_of(inner))
                              .triangle_of(static_cast<Pattern::Symmetry>(symmetry)),
                          self.scalars(values));
          },
          without_gil)
      .def(
          "factor", [](Self self, In values) { self->factor(self.scalars(values)); }, without_gil)
      .def(
          "refactor", [](Self self, In values) { self->refactor(self.scalars(values)); }, without_gil)
      .def(
          "solve",
          [](Self self, In b, const Array<>& x, int operation) {
            return self->solve(self.scalars(b), self.scalars(x), static_cast<Operation>(operation)).nearly_singular;
          },
          without_gil)
      .def(
          "condition_estimate", [](Self self) { return self->condition_estimate(); }, without_gil)
      .def(
          "solution_condition",
          [](Self self, In b, In x, int operation) {
            return self->solution_condition(self.scalars(b), self.scalars(x), static_cast<Operation>(operation));
          },
          without_gil)
      .def(
          "forward_error_bound",
          [](Self self, In b, In x) { return self->forward_error_bound(self.scalars(b), self.scalars(x)); },
          without_gil)
      .def(
          "determinant",
          [](Self self) {
            const auto [phase, log_magnitude] = self->determinant();
            return std::pair(phase, log_magnitude);
          },
          without_gil)
      .def(
          "form", [](Self self) { return static_cast<int>(self->form()); }, without_gil)
      .def(
          "inertia",
          [](Self self) {
            const auto [positive, negative, zero] = self->inertia();
            return std::tuple(positive, negative, zero);
          },
          without_gil)
      .def("figures", [](Self self) { return self->figures(); });
}

}  // namespace
}  // namespace sluice::bindings

NB_MODULE(_core, module) { sluice::bindings::define(module); }  // NOLINT
