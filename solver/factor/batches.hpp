// The plan of a forest: which fronts form a batch, and where they lie.
#pragma once

#include "factor/factor_run.hpp"

namespace sluice {

/// Groups the part's fronts by their depth below its roots.
template <class T>
void form_batches(const FactorInputs<T>& inputs, Index part, ForestFactors<T>& forest);

/// Sizes and places the fronts of batch b, from the delays that the log has for the batch before.
template <class T>
void lay_out_batch(const FactorInputs<T>& inputs, Index part, ForestFactors<T>& forest, Index b);

}  // namespace sluice
