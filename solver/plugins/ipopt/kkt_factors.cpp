#include "kkt_factors.hpp"

#include <algorithm>
#include <limits>

namespace sluice::ipopt {
namespace {

Options options_for(const Settings& settings) {
  constexpr int typical_iterations = 30;
  // Ipopt allows the threshold 0, and sluice does not.
  return {.ordering = settings.ordering,
          .expected_factorizations = typical_iterations,
          .pivot_threshold = std::max(settings.pivot_threshold, std::numeric_limits<double>::epsilon()),
          .form = Form::ldl};
}

}  // namespace

bool KktFactors::has_pattern(const Triangle& triangle) const {
  const auto same = [&](int own, int given) { return own == given - triangle.base; };
  return std::ssize(starts_) - 1 == triangle.order &&
         std::equal(starts_.begin(), starts_.end(), triangle.starts, same) &&
         std::equal(rows_.begin(), rows_.end(), triangle.rows, same);
}

void KktFactors::take_pattern(const Triangle& triangle) {
  const auto from_zero = [&](const int* indices, std::size_t size) {
    std::vector<int> copy(indices, indices + size);
    for (int& index : copy) index -= triangle.base;
    return copy;
  };
  analyzed_ = false;
  starts_.clear();
  std::vector<int> starts = from_zero(triangle.starts, static_cast<std::size_t>(triangle.order) + 1);
  if (starts.back() < 0) throw Error(Failure::bad_input, "the number of entries is negative");
  rows_ = from_zero(triangle.rows, starts.back());
  starts_ = std::move(starts);
}

/// The constraints come last, and make a diagonal block with no positive entry. By Cauchy's interlacing theorem, the
/// matrix has a negative or zero eigenvalue for each. Fewer negative pivots show that rounding has made a zero
/// positive. Ipopt draws that conclusion for MUMPS, but for MA97 it looks at the count of an earlier matrix.
int KktFactors::least_negative_eigenvalues(std::span<const double> values) const {
  const auto is_constraint = [&](int j) {
    const int first = starts_[j];
    return starts_[j + 1] == first + 1 && rows_[first] == j && values[first] <= 0;
  };
  const int order = static_cast<int>(starts_.size()) - 1;
  int first = order;
  while (first > 0 && is_constraint(first - 1)) --first;
  return order - first;
}

void KktFactors::factor(const Triangle& triangle, const double* values, const Settings& settings) {
  negative_eigenvalues_.reset();
  const bool stricter = solver_ && settings.pivot_threshold > settings_.pivot_threshold;
  if (!solver_ || settings != settings_) {
    analyzed_ = false;
    solver_.emplace(options_for(settings));
    settings_ = settings;
  }
  if (!has_pattern(triangle)) take_pattern(triangle);
  const std::span<const double> entries(values, rows_.size());
  if (!analyzed_) {
    solver_->analyze(Pattern::csc(triangle.order, starts_, rows_).triangle_of(Pattern::Symmetry::symmetric), entries);
    analyzed_ = true;
  }
  solver_->refactor(entries);
  const auto negative = static_cast<int>(solver_->pivot_signs().negative);
  // Ipopt raises the threshold to solve again with a matrix that it has accepted, and cannot take a refusal then.
  if (!stricter && negative < least_negative_eigenvalues(entries))
    throw Error(Failure::singular, "the constraints depend on each other, to working precision");
  negative_eigenvalues_ = negative;
}

void KktFactors::solve(double* x, int columns, int stride) {
  if (!solver_ || !negative_eigenvalues_) throw Error(Failure::bad_input, "there are no factors");
  const std::size_t order = starts_.size() - 1;
  if (std::cmp_less(stride, order)) throw Error(Failure::bad_input, "the columns overlap");
  const int together = std::cmp_equal(stride, order) ? columns : 1;
  for (int first = 0; first < columns; first += together) {
    const std::span<double> block(x + std::ptrdiff_t{first} * stride, order * together);
    solver_->apply(block, block);
  }
}

}  // namespace sluice::ipopt
