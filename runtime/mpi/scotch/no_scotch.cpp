#include <sluice/runtime/error.hpp>

#include "scotch.hpp"

namespace sluice::runtime::detail {

bool has_scotch() { return false; }

std::vector<RankGroup> separate_by_scotch(MPI_Comm /*comm*/, const GraphBlock& /*own*/) {
  throw UsageError("this sluice was built without PT-Scotch");
}

}  // namespace sluice::runtime::detail
