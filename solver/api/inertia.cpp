// By Sylvester's law, L D L' has the inertia of D. That is the matrix's own if refinement with these factors contracts,
// since then no matrix between the two is singular. Otherwise some eigenvalues are lost in rounding errors, and two
// shifted factorizations count those within a narrow band around zero.
#include "api/inertia.hpp"

#include "core/loops.hpp"
#include "ordering/symmetric_scaling.hpp"
#include "solve/convergence.hpp"
#include "solve/probes.hpp"

namespace sluice {
namespace {

/// Half the width of the band, in rounding errors of the scaled matrix's largest row sum.
constexpr double band_in_roundings = 4;

template <class T>
std::optional<Inertia> trusted_inertia(Factorer<T>& factorer) {
  const System<T> system = factorer.system(false);
  if (factorer.symmetry() != Symmetry::hermitian || !refinement_contracts(system, factorer.scaling()))
    return std::nullopt;
  const Offset negative = system.factors.signs().negative;
  return Inertia{system.order() - negative, negative, 0};
}

/// The scaled matrix. Its mirror images are equal, because scaling may magnify the rounding errors between them.
template <class T>
struct Shiftable : Mirrored<T> {
  using Mirrored<T>::pattern;
  using Mirrored<T>::values;
  double norm = 0;  ///< The largest sum of magnitudes in a row.

  Shiftable(runtime::Runtime& rt, SparseView<T> matrix) : Mirrored<T>(matrix) {
    const Array<std::int16_t> exponents = this->scaling(rt).rows;
    for (Index i = 0; i < pattern.order(); ++i) {
      double sum = 0;
      for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
        const Index j = pattern.cols[k];
        values[k] = kernels::scaled(i == j ? T(std::real(values[k])) : values[k], exponents[i] + exponents[j]);
        sum += kernels::magnitude(values[k]);
      }
      norm = std::max(norm, sum);
    }
  }
};

template <class T>
class InertiaFinder {
 public:
  InertiaFinder(Devices<T>& devices, distributed::Team* team, const Options& options)
      : devices_(devices), team_(team), options_(options) {}

  /// Factors for this alone. Nothing if they find the matrix singular.
  std::unique_ptr<Factorer<T>> factor(StoredMatrix<T>& matrix, double threshold,
                                      std::span<const double> row_sizes = {}) const {
    std::unique_ptr<Factorer<T>> factorer;
    const Recipe recipe{threshold, options_.ordering, {.full_precision = true, .row_sizes = row_sizes}, Form::ldl};
    const bool regular = unless_singular([&] {
      factorer = std::make_unique<Factorer<T>>(devices_, team_, options_, matrix, recipe);
      return factorer->factor(false), true;
    });
    return regular ? std::move(factorer) : nullptr;
  }

  Inertia count_by_shifts(StoredMatrix<T>& matrix) const {
    const Shiftable<T> scaled(matrix.runtime, {matrix.pattern, runtime::acquire(matrix.values).span()});
    const double band = band_in_roundings * machine_epsilon<T> * std::max(scaled.norm, 1.0);
    const Offset negative = count_below(scaled, -band);
    const Offset positive = matrix.order() - std::max(count_below(scaled, band), negative);
    return {positive, negative, matrix.order() - positive - negative};
  }

 private:
  /// How many eigenvalues lie below the limit. If one happens to be the limit, that moves outward.
  Offset count_below(const Shiftable<T>& scaled, double limit) const {
    constexpr double strictest_threshold = 0.25;
    const Array<double> ones(scaled.pattern.order(), 1);  // under another scaling, errors could outgrow the shift
    StoredMatrix<T> shifted(devices_.runtime(), scaled.pattern);
    for (;; limit *= 2) {
      {
        const runtime::Acquired<T> values = shifted.new_values();
        std::ranges::copy(scaled.values, values.begin());
        for_each_index(shifted.runtime, shifted.order(),
                       [&](Index i) { values[scaled.pattern.find(i, i)] -= static_cast<Real<T>>(limit); });
      }
      if (const auto factorer = factor(shifted, strictest_threshold, ones))
        return factorer->system(false).factors.signs().negative;
    }
  }

  Devices<T>& devices_;
  distributed::Team* team_;
  const Options& options_;
};

}  // namespace

template <class T>
Inertia find_inertia(Devices<T>& devices, distributed::Team* team, const Options& options, StoredMatrix<T>& matrix,
                     Factorer<T>* present) {
  require_inertia(matrix, options);
  const InertiaFinder<T> finder(devices, team, options);
  std::optional<Inertia> found = present != nullptr ? trusted_inertia(*present) : std::nullopt;
  if (!found &&
      (present == nullptr || present->symmetry() != Symmetry::hermitian || present->statistics().mixed_precision)) {
    if (const auto other = finder.factor(matrix, options.pivot_threshold)) found = trusted_inertia(*other);
  }
  return found ? *found : finder.count_by_shifts(matrix);
}

#define SLUICE_INSTANTIATE(T) \
  template Inertia find_inertia(Devices<T>&, distributed::Team*, const Options&, StoredMatrix<T>&, Factorer<T>*);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
