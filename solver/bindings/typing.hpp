// Between the untyped solvers and the templates behind them.
#pragma once

#include "untyped_solver.hpp"

namespace sluice::bindings {

template <class T>
struct Typing {
  static std::span<const T> typed(Scalars<const void> array) { return {static_cast<const T*>(array.data), array.size}; }
  static std::span<T> typed(Scalars<void> array) { return {static_cast<T*>(array.data), array.size}; }

  static OwnedScalars untyped(std::vector<T> numbers) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(numbers));
    return {owner, owner->data(), owner->size(), owner->size() * sizeof(T)};
  }
  static UntypedMatrix untyped(CscMatrix<T> matrix) {
    return {std::move(matrix.starts), std::move(matrix.rows), untyped(std::move(matrix.values))};
  }
  static UntypedTriangles untyped(Triangles<T> factors) {
    return {untyped(std::move(factors.lower)), untyped(std::move(factors.upper)), std::move(factors.row_places),
            std::move(factors.col_places)};
  }
};

template <class Untyped, template <class> class Of, class... Arguments>
std::unique_ptr<Untyped> make_for(Scalar scalar, const Arguments&... arguments) {
  switch (scalar) {
    case Scalar::real32: return std::make_unique<Of<float>>(arguments...);
    case Scalar::real64: return std::make_unique<Of<double>>(arguments...);
    case Scalar::complex64: return std::make_unique<Of<std::complex<float>>>(arguments...);
    case Scalar::complex128: return std::make_unique<Of<std::complex<double>>>(arguments...);
  }
  throw Error(Failure::bad_input, "the scalar type is unknown");
}

}  // namespace sluice::bindings
