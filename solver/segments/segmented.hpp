// The factorization of a matrix by its segments.
#pragma once

#include "factor/factorization.hpp"
#include "segments/segments.hpp"

namespace sluice {

template <class T>
struct PlannedSegment {
  std::unique_ptr<Segment> segment;  ///< Its factors may refer to it.
  std::unique_ptr<Factorization<T>> factors;
  double planned_flops;
};

template <class T>
std::unique_ptr<Factorization<T>> make_segmented(runtime::Runtime& rt, std::vector<PlannedSegment<T>> segments);

}  // namespace sluice
