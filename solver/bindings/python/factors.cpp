#include "module.hpp"

namespace sluice::bindings {
namespace {

using Out = const Array<>&;
using Self = const PythonSolver&;
using PythonSchur = Held<UntypedSchur>;

/// A NumPy array that keeps `owner` alive, and copies nothing.
nb::object to_numpy(std::shared_ptr<void> owner, void* data, std::size_t size, nb::dlpack::dtype dtype) {
  const nb::capsule keeper(new std::shared_ptr<void>(std::move(owner)),
                           [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); });
  return nb::cast(nb::ndarray<nb::numpy>(data, 1, &size, keeper, nullptr, dtype));
}

template <class Number>
nb::object to_numpy(std::vector<Number> numbers) {
  const auto owner = std::make_shared<std::vector<Number>>(std::move(numbers));
  return to_numpy(owner, owner->data(), owner->size(), nb::dtype<Number>());
}

nb::object to_numpy(Self self, const OwnedScalars& numbers) {
  return to_numpy(numbers.owner, numbers.data, numbers.size, self.dtype());
}

/// The values, rows and starts, as SciPy takes them.
nb::tuple to_numpy(Self self, UntypedMatrix matrix) {
  return nb::make_tuple(to_numpy(self, matrix.values), to_numpy(std::move(matrix.rows)),
                        to_numpy(std::move(matrix.starts)));
}

nb::tuple to_numpy(Self self, UntypedTriangles factors) {
  return nb::make_tuple(to_numpy(self, std::move(factors.lower)), to_numpy(self, std::move(factors.upper)),
                        to_numpy(std::move(factors.row_places)), to_numpy(std::move(factors.col_places)));
}

template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

std::span<const std::byte> bytes_of(const nb::bytes& bytes) {
  return {reinterpret_cast<const std::byte*>(bytes.c_str()), bytes.size()};
}

/// A path comes as the bytes that the file system has for it.
std::string path_of(const nb::bytes& path) { return {path.c_str(), path.size()}; }

void define_solves(nb::class_<PythonSolver>& solver) {
  const nb::call_guard<WithoutGil> released;
  solver
      .def(
          "refactor_pattern",
          [](Self self, bool by_rows, In starts, In inner, In values, int symmetry) {
            self->refactor(pattern_of(by_rows, starts, inner, symmetry), self.scalars(values));
          },
          released)
      .def(
          "apply",
          [](Self self, In b, Out x, int operation) {
            self->apply(self.scalars(b), self.scalars(x), {static_cast<Operation>(operation)});
          },
          released)
      .def(
          "solve_half",
          [](Self self, In b, Out x, int operation) {
            self->solve_half(self.scalars(b), self.scalars(x), static_cast<Operation>(operation));
          },
          released)
      .def(
          "solve_rows",
          [](Self self, In starts, In rows, In values, In wanted, Out x, int operation, std::optional<double> tolerance,
             std::optional<int> most_steps) {
            return self
                ->solve_rows(indices_of(starts), indices_of(rows), self.scalars(values), indices_of(wanted),
                             self.scalars(x), {static_cast<Operation>(operation), tolerance, most_steps})
                .nearly_singular;
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
          released);
}

void define_reading(nb::class_<PythonSolver>& solver) {
  solver.def("triangles", [](Self self) { return to_numpy(self, without_gil([&] { return self->triangles(); })); })
      .def("cholesky", [](Self self) { return to_numpy(self, without_gil([&] { return self->cholesky(); })); })
      .def("selected_inverse",
           [](Self self) { return to_numpy(self, without_gil([&] { return self->selected_inverse(); })); })
      .def("rank", [](Self self) { return without_gil([&] { return self->rank(); }); })
      .def("null_space", [](Self self, int operation) {
        return to_numpy(self, without_gil([&] { return self->null_space(static_cast<Operation>(operation)); }));
      });
}

void define_storing(nb::module_& module, nb::class_<PythonSolver>& solver) {
  solver
      .def("save",
           [](Self self, const nb::bytes& path) { without_gil([&, name = path_of(path)] { self->save(name); }); })
      .def("to_bytes",
           [](Self self) {
             std::string all;
             const ByteSink sink = [&](std::span<const std::byte> more) {
               all.append(reinterpret_cast<const char*>(more.data()), more.size());
             };
             without_gil([&] { self->save(sink); });
             return nb::bytes(all.data(), all.size());
           })
      .def("load", [](Self self, const nb::bytes& source, bool is_path) {
        const std::span<const std::byte> bytes = bytes_of(source);
        const std::string path = is_path ? path_of(source) : "";
        without_gil([&] { is_path ? self->load(path) : self->load(bytes); });
      });
  module.def("stored_matrix_type", [](const nb::bytes& source, bool is_path) {
    const auto [order, complex, single] =
        is_path ? stored_matrix_type(path_of(source)) : stored_matrix_type(bytes_of(source));
    return std::tuple(order, complex, single);
  });
}

void define_schur(nb::module_& module) {
  using Own = const PythonSchur&;
  const nb::call_guard<WithoutGil> released;
  nb::class_<PythonSchur>(module, "Schur")
      .def(nb::init<In, const nb::dict&>())
      .def(
          "analyze",
          [](Own own, bool by_rows, In starts, In inner, In values, int symmetry, In keep) {
            own->analyze(pattern_of(by_rows, starts, inner, symmetry), own.scalars(values), indices_of(keep));
          },
          released)
      .def(
          "factor",
          [](Own own, In values, Out matrix) {
            own->factor(own.scalars(values));
            own->copy_matrix(own.scalars(matrix).data);
          },
          released)
      .def(
          "condense", [](Own own, In b, Out g) { own->condense(own.scalars(b), own.scalars(g)); }, released)
      .def(
          "expand",
          [](Own own, In b, In kept_x, Out x) { own->expand(own.scalars(b), own.scalars(kept_x), own.scalars(x)); },
          released)
      .def("figures", [](Own own) { return own->figures(); });
}

}  // namespace

void define_factors(nb::module_& module, nb::class_<PythonSolver>& solver) {
  define_solves(solver);
  define_reading(solver);
  define_storing(module, solver);
  define_schur(module);
}

}  // namespace sluice::bindings
