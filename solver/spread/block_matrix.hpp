// What the analysis learns from the values of a matrix that lies in blocks of rows.
#pragma once

#include "core/symmetry.hpp"
#include "distributed/row_blocks.hpp"

namespace sluice::spread {

/// Each member is about the unknowns of the rank's own block.
struct Survey {
  SparseRows graph;  ///< Their neighbours in A + A'.
  Scaling scaling;
  Symmetry symmetry = Symmetry::general;  ///< Of the whole matrix, as far as the form can use it.
};

/// All ranks call it, in a run of the communicator. Throws `Failure::bad_input` if a value is not finite, or the form
/// needs a symmetry that the matrix lacks.
template <class T>
Survey survey(runtime::Communicator& comm, const distributed::RowBlocks& blocks, std::span<const T> values, Form form,
              int index_base);

}  // namespace sluice::spread
