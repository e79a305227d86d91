// Factors in single precision for a matrix in double precision.
#pragma once

#include <memory>

#include "core/scaling.hpp"
#include "core/sparse.hpp"
#include "factor/devices.hpp"
#include "factor/factorization.hpp"

namespace sluice {

/// Scales values and vectors into the range of single precision, and rounds them for `single`, which must do no
/// scaling of its own. Keeps a reference to `rt` and to `pattern`. `on_gpu` says where `single` works.
template <class T>
std::unique_ptr<Factorization<T>> make_mixed(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling,
                                             std::unique_ptr<Factorization<Single<T>>> single, bool on_gpu);

}  // namespace sluice
