// sluice._core: the solver over flat arrays. The conventions of SciPy are added in sluice/__init__.py.
#include "module.hpp"

namespace sluice::bindings {
namespace {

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
      case Failure::write: return raise("builtins", "OSError");
      case Failure::device:
      case Failure::cancelled: return raise("builtins", "RuntimeError");
    }
  }
}

void define(nb::module_& module) {
  using Self = const PythonSolver&;
  const nb::call_guard<WithoutGil> without_gil;

  nb::set_leak_warnings(false);  // They would blame any daemon thread that still holds factors at the exit.
  module.attr("version") = SLUICE_VERSION;
  nb::register_exception_translator(raise_in_python);
  module.def("check_settings", [](const nb::dict& settings) { options_of(settings); });
  nb::class_<PythonSolver> solver(module, "Solver");
  define_factors(module, solver);
  define_batch(module);
  solver.def(nb::init<In, const nb::dict&>())
      .def(nb::init<In, const nb::dict&, int>())
      .def(
          "analyze_rows",
          [](Self self, std::int64_t order, In starts, In cols, In values, int symmetry) {
            Pattern rows = pattern_of(true, starts, cols, symmetry);
            rows.order = order;
            self->analyze(rows, self.scalars(values));
          },
          without_gil)
      .def(
          "analyze",
          [](Self self, bool by_rows, In starts, In inner, In values, int symmetry) {
            self->analyze(pattern_of(by_rows, starts, inner, symmetry), self.scalars(values));
          },
          without_gil)
      .def(
          "factor", [](Self self, In values) { self->factor(self.scalars(values)); }, without_gil)
      .def(
          "refactor", [](Self self, In values) { self->refactor(self.scalars(values)); }, without_gil)
      .def(
          "solve",
          [](Self self, In b, const Array<>& x, int operation, std::optional<double> tolerance,
             std::optional<int> most_steps) {
            return self
                ->solve(self.scalars(b), self.scalars(x), {static_cast<Operation>(operation), tolerance, most_steps})
                .nearly_singular;
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), without_gil)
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
