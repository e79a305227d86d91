#include "ordering/dissection/separator.hpp"

#include <limits>

namespace sluice::dissection {

double cost(const SideWeights& weights) {
  if (weights[left] <= 0 || weights[right] <= 0) return std::numeric_limits<double>::infinity();
  const auto a = static_cast<double>(weights[left]);
  const auto b = static_cast<double>(weights[right]);
  const double uneven = (a - b) * (a - b) / (4 * a * b);
  // The half makes balance count between empty separators.
  return (static_cast<double>(weights[middle]) + 0.5) * (1 + uneven * (1 + 0.5 * uneven));
}

Separator cheapest(std::vector<Separator> candidates) {
  return std::move(*std::min_element(candidates.begin(), candidates.end(),
                                     [](const Separator& a, const Separator& b) { return a.cost() < b.cost(); }));
}

}  // namespace sluice::dissection
