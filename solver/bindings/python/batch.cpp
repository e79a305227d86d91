#include <nanobind/stl/string.h>

#include "module.hpp"

namespace sluice::bindings {
namespace {

using PythonBatch = Held<UntypedBatch>;

/// The numbers of the systems whose outcomes have this flag.
template <bool Outcome::*Flag>
std::vector<std::size_t> flagged(const PythonBatch& batch) {
  std::vector<std::size_t> systems;
  for (std::size_t system = 0; const Outcome& outcome : batch->outcomes()) {
    if (outcome.*Flag) systems.push_back(system);
    ++system;
  }
  return systems;
}

std::vector<std::pair<std::size_t, std::string>> failures(const PythonBatch& batch) {
  std::vector<std::pair<std::size_t, std::string>> named;
  for (std::size_t system = 0; const Outcome& outcome : batch->outcomes()) {
    if (outcome.failure) named.emplace_back(system, outcome.message);
    ++system;
  }
  return named;
}

std::vector<double> errors(const PythonBatch& batch) {
  std::vector<double> each;
  for (const Outcome& outcome : batch->outcomes()) each.push_back(outcome.componentwise_error);
  return each;
}

}  // namespace

void define_batch(nb::module_& module) {
  using Own = const PythonBatch&;
  const nb::call_guard<WithoutGil> released;
  nb::class_<PythonBatch>(module, "Batch")
      .def(nb::init<In, const nb::dict&>())
      .def(
          "analyze",
          [](Own own, bool by_rows, In starts, In inner, int symmetry) {
            own->analyze(pattern_of(by_rows, starts, inner, symmetry));
          },
          released)
      .def(
          "factor", [](Own own, In values) { own->factor(own.scalars(values)); }, released)
      .def(
          "solve",
          [](Own own, In b, const Array<>& x, int operation) {
            own->solve(own.scalars(b), own.scalars(x), static_cast<Operation>(operation));
          },
          released)
      .def("failures", failures)
      .def("alone", flagged<&Outcome::alone>)
      .def("nearly_singular", flagged<&Outcome::nearly_singular>)
      .def("errors", errors)
      .def("figures", [](Own own) { return own->figures(); });
}

}  // namespace sluice::bindings
