#include "core/symmetry.hpp"

#include <bit>

#include "core/loops.hpp"
#include "sluice/kernels/values.hpp"

namespace sluice {
namespace {

/// Stands for the place of a mirror image above the diagonal: the two are compared from there.
constexpr Index compared_above = -2;

template <class T>
double largest_in_row(SparseView<T> matrix, Index i) {
  double largest = 0;
  for (Offset k = matrix.pattern.starts[i]; k < matrix.pattern.starts[i + 1]; ++k)
    largest = std::max<double>(largest, kernels::magnitude(matrix.values[k]));
  return largest;
}

/// `scale()` is the size of the entries among which these two were summed. It is asked only if it matters.
template <class T, class Scale>
bool agree(T entry, T mirrored, Scale scale) {
  constexpr double tolerance = kernels::symmetry_tolerance<T>;
  const double difference = kernels::magnitude(entry - mirrored);
  return difference <= tolerance * kernels::magnitude(entry) || difference <= tolerance * scale();
}

/// A hash of a value and of the two indices of its place, in either order. It is 0 for a zero.
template <class T>
std::uint64_t hash_of(T value, Index i, Index j) {
  const std::uint64_t place = std::uint64_t(std::max(i, j)) << 32 | std::min(i, j);
  const auto mixed = [&](double part, std::uint64_t odd) {
    const __uint128_t product = __uint128_t{std::bit_cast<std::uint64_t>(part + 0.0)} * ((2 * place + 1) * odd);
    return static_cast<std::uint64_t>(product >> 64 ^ product);
  };
  const std::uint64_t of_real = mixed(std::real(value), 0x9E3779B97F4A7C15);
  return is_complex<T> ? of_real + mixed(std::imag(value), 0xD6E8FEB86659FD93) : of_real;
}

/// Whether both triangles hold the same bits, by the sums of their hashes. That reads the matrix once, in order. A
/// wrong yes is about as likely as 2^-64, and the check of each solution would see what came of it.
template <class T>
bool triangles_match(runtime::Runtime& rt, SparseView<T> matrix, Symmetry symmetry) {
  std::atomic<std::uint64_t> difference = 0;
  for_row_runs(rt, matrix.pattern.starts, [&](Index begin, Index end) {
    std::uint64_t sum = 0;
    for (Index i = begin; i < end; ++i) {
      for (Offset k = matrix.pattern.starts[i]; k < matrix.pattern.starts[i + 1]; ++k) {
        const Index j = matrix.pattern.cols[k];
        const T value = matrix.values[k];
        const std::uint64_t hash = hash_of(j < i ? mirror_of(value, symmetry) : value, i, j);
        const std::uint64_t below = -std::uint64_t{j < i};
        sum += j == i && value == mirror_of(value, symmetry) ? 0 : (hash ^ below) - below;
      }
    }
    difference += sum;
  });
  return difference == 0;
}

}  // namespace

bool is_symmetric(runtime::Runtime& rt, const SparseRows& pattern, std::span<const std::int16_t> labels) {
  for (Offset k = 0; k < pattern.entries(); k += pattern.entries() / 61 + 1) {
    const Offset mirror = pattern.find(pattern.cols[k], row_of_entry(pattern.starts, k));
    if (mirror == none || (!labels.empty() && labels[mirror] != labels[k])) return false;
  }
  // The sum of f(i) g(j) over the entries equals that of g(i) f(j).
  const auto hashes = [](std::uint64_t index) {
    const __uint128_t first = __uint128_t{index ^ 0xA0761D6478BD642F} * (index ^ 0xE7037ED1A0B428DB);
    const auto f = static_cast<std::uint64_t>(first >> 64 ^ first);
    const __uint128_t second = __uint128_t{f} * 0x9E3779B97F4A7C15;
    return std::pair(f, static_cast<std::uint64_t>(second >> 64 ^ second));
  };
  std::atomic<std::uint64_t> difference = 0;
  for_row_runs(rt, pattern.starts, [&](Index begin, Index end) {
    std::uint64_t sum = 0;
    for (Index i = begin; i < end; ++i) {
      std::uint64_t sum_f = 0, sum_g = 0;
      for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
        const auto [f, g] = hashes(pattern.cols[k]);
        const std::uint64_t weight = labels.empty() ? 1 : 2 * labels[k] + 1;
        sum_f += weight * f;
        sum_g += weight * g;
      }
      const auto [f, g] = hashes(i);
      sum += f * sum_g - g * sum_f;
    }
    difference += sum;
  });
  return difference == 0;
}

void SymmetryTest::find_mirrors() {
  mirrors_.resize(pattern_.entries());
  const auto place_in_row = [&](Index i, Index j) {
    const Offset k = pattern_.find(i, j);
    return k == none ? none : static_cast<Index>(k - pattern_.starts[i]);
  };
  std::atomic<Offset> unmatched_below = 0;
  for_row_runs(rt_, pattern_.starts, [&](Index begin, Index end) {
    Offset unmatched = 0;
    for (Index i = begin; i < end; ++i) {
      for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
        const Index j = pattern_.cols[k];
        mirrors_[k] = j < i ? compared_above : place_in_row(j, i);
        unmatched += j < i ? 1 : j > i && mirrors_[k] != none ? -1 : 0;
      }
    }
    unmatched_below += unmatched;
  });
  if (unmatched_below == 0) return;
  for_each_row(rt_, pattern_.starts, [&](Index i) {
    for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1] && pattern_.cols[k] < i; ++k) {
      if (place_in_row(pattern_.cols[k], i) == none) mirrors_[k] = none;
    }
  });
}

template <class T, class Scale>
Offset SymmetryTest::first_misfit(std::span<const T> values, Symmetry symmetry, Scale scale_of) {
  if (mirrors_.empty()) find_mirrors();
  Offset first = pattern_.entries();
  for_row_runs(rt_, pattern_.starts, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
        if (mirrors_[k] == compared_above) continue;
        const Index j = pattern_.cols[k];
        const T other = mirrors_[k] == none ? T{} : mirror_of(values[pattern_.starts[j] + mirrors_[k]], symmetry);
        if (!agree(values[k], other, [&] { return scale_of(i, j); })) return static_cast<void>(lower_to(first, k));
      }
    }
  });
  return first == pattern_.entries() ? none : first;
}

template <class T>
bool SymmetryTest::agrees_entry_by_entry(std::span<const T> values, Symmetry symmetry) {
  if (mirrors_.empty() && triangles_match<T>(rt_, {pattern_, values}, symmetry)) return true;
  const auto diagonal = [&](Index i) {
    const Offset k = pattern_.find(i, i);
    return k == none ? 0.0 : double{kernels::magnitude(values[k])};
  };
  return first_misfit(values, symmetry, [&](Index i, Index j) { return std::min(diagonal(i), diagonal(j)); }) == none;
}

template <class T>
Offset SymmetryTest::find_misfit(std::span<const T> values, Symmetry symmetry) {
  const SparseView<T> matrix{pattern_, values};
  for (Offset k = 0; mirrors_.empty() && k < pattern_.entries(); k += pattern_.entries() / 61 + 1) {
    const Index i = row_of_entry(pattern_.starts, k);
    const Index j = pattern_.cols[k];
    const Offset mirror = pattern_.find(j, i);
    const auto scale = [&] { return std::min(largest_in_row(matrix, i), largest_in_row(matrix, j)); };
    if (!agree(values[k], mirror == none ? T{} : mirror_of(values[mirror], symmetry), scale)) return k;
  }
  if (agrees_entry_by_entry(values, symmetry)) return none;
  Array<double> largest(pattern_.order());
  for_each_row(rt_, pattern_.starts, [&](Index i) { largest[i] = largest_in_row(matrix, i); });
  return first_misfit(values, symmetry, [&](Index i, Index j) { return std::min(largest[i], largest[j]); });
}

template <class T>
Offset SymmetryTest::find_scaled_misfit(std::span<const T> values, Symmetry symmetry, const Scaling& scaling) {
  constexpr double leeway = 16;  // since a matching may scale an entry up further than its neighbours
  return first_misfit(values, symmetry,
                      [&](Index i, Index j) { return std::ldexp(leeway, -scaling.rows[i] - scaling.rows[j]); });
}

#define SLUICE_INSTANTIATE(T)                                                      \
  template Offset SymmetryTest::find_misfit(std::span<const T>, Symmetry);         \
  template bool SymmetryTest::agrees_entry_by_entry(std::span<const T>, Symmetry); \
  template Offset SymmetryTest::find_scaled_misfit(std::span<const T>, Symmetry, const Scaling&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
