#pragma once

#include "core/sparse.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// A matrix by columns.
struct Transposed {
  SparseRows pattern;     ///< Its row j lists the rows of column j, ascending.
  Array<Offset> sources;  ///< Where each entry stands in the original.
};

Transposed transpose(runtime::Runtime& rt, const SparseRows& rows);

}  // namespace sluice
