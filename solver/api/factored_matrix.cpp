#include "api/factored_matrix.hpp"

#include "api/inertia.hpp"
#include "distributed/distribute.hpp"
#include "ordering/matching.hpp"
#include "spread/spread_analysis.hpp"
#include "uses/stored_plan.hpp"

namespace sluice {

template <class T>
FactoredMatrix<T>::FactoredMatrix(Devices<T>& devices, distributed::Team* team, const Options& options,
                                  const Pattern& pattern, std::span<const T> values)
    : devices_(devices),
      team_(team),
      options_(options),
      import_(devices.runtime(), pattern, options.index_base),
      sources_{lend(devices.runtime(), import_.source_places()), lend(devices.runtime(), import_.source_starts())},
      matrix_(devices.runtime(), import_.pattern()) {
  import_.gather(matrix_.runtime, values, matrix_.new_values().span());
}

template <class T>
FactoredMatrix<T>::FactoredMatrix(Devices<T>& devices, distributed::Team& team, const Options& options,
                                  spread::Outline outline)
    : devices_(devices),
      team_(&team),
      options_(options),
      import_(std::move(outline.starts), options.index_base),
      matrix_(devices.runtime(), import_.pattern()) {
  factorer_ = std::make_unique<Factorer<T>>(devices_, team_, options_, matrix_,
                                            Recipe{options_.pivot_threshold, options_.ordering, {}, options_.form},
                                            plan_from_outline<T>(team, matrix_.pattern, std::move(outline), options));
  on_ranks()->take_values(distributed::Origin::in_blocks, nullptr);
}

template <class T>
void FactoredMatrix<T>::analyze(const Caution& caution) {
  if (order() == 0) return;
  factorer_ = std::make_unique<Factorer<T>>(
      devices_, team_, options_, matrix_, Recipe{options_.pivot_threshold, options_.ordering, caution, options_.form});
}

template <class T>
void FactoredMatrix<T>::adopt(SharedSupernodes<T> factors) {
  has_factors_ = true;
  if (order() == 0) return;
  factors->couple(matrix_.runtime, {matrix_.pattern, runtime::acquire(matrix_.values).span()});
  factorer_ = std::make_unique<Factorer<T>>(devices_, team_, options_, matrix_,
                                            Recipe{options_.pivot_threshold, options_.ordering, {}, options_.form},
                                            stored_plan(matrix_.runtime, std::move(factors), matrix_.pattern));
}

template <class T>
bool FactoredMatrix<T>::follow(const Pattern& pattern) {
  Subpattern part(matrix_.runtime, pattern, matrix_.pattern, options_.index_base);
  if (!part.fits()) return false;
  subpattern_ = std::move(part);
  return true;
}

template <class T>
void FactoredMatrix<T>::take_values(std::span<const T> values) {
  has_values_ = has_factors_ = false;
  findings_ = {};
  subpattern_ ? subpattern_->gather(matrix_.runtime, values, matrix_.new_values().span())
              : import_.gather(matrix_.runtime, values, matrix_.new_values().span());
  has_values_ = true;
}

template <class T>
void FactoredMatrix<T>::factor(std::span<const T> values, bool reuse_pivots) {
  // A GPU tests and sorts many values sooner than the host would copy them. For few, its answers take too long.
  constexpr std::size_t many = 1 << 20;
  if (team_ == nullptr && factorer_ && factorer_->statistics().gpus > 0 && !is_mixed()) {
    if (values.size() < many) matrix_.pin_values();
    if (values.size() >= many && factor_from_gpu(Data<T>(matrix_.runtime.borrow(values)), reuse_pivots)) return;
  }
  take_values(values);
  if (factorer_) factorer_->factor(reuse_pivots);
  has_factors_ = true;
}

template <class T>
bool FactoredMatrix<T>::factor_from_gpu(Data<T> values, bool reuse_pivots) {
  has_values_ = has_factors_ = false;
  findings_ = {};
  if (subpattern_ || !factorer_ || factorer_->statistics().gpus == 0) return false;
  if (std::cmp_not_equal(values.size(), import_.given_entries())) return false;
  has_values_ = matrix_.gather_on_gpu(devices_, sources_, std::exchange(values, {}));
  if (!has_values_) return false;
  factorer_->factor(reuse_pivots);
  return has_factors_ = true;
}

template <class T>
bool FactoredMatrix<T>::factor_on_ranks(const T* values, bool reuse_pivots) {
  using distributed::Origin;
  if (on_ranks() == nullptr) return false;
  has_values_ = has_factors_ = false;
  findings_ = {};
  try {
    if (values != nullptr && !matrix_.has(Symmetry::hermitian)) require_inertia(matrix_, options_);
  } catch (const Error& error) {
    findings_.no_inertia = error;
  }
  const auto found = on_ranks()->take_values(values != nullptr ? Origin::on_leader : Origin::in_blocks, values);
  has_values_ = found.are_finite;
  if (matrix_.values) {
    matrix_.release();
    import_.columns() = Array<Index>();
    matrix_.runtime.trim();
  }
  return has_factors_ = has_values_ && found.have_symmetry && factorer_->factor_on_ranks(reuse_pivots, found.diagonal);
}

template <class T>
bool FactoredMatrix<T>::factor_blocks(bool reuse_pivots) {
  return factor_on_ranks(nullptr, reuse_pivots);
}

template <class T>
void FactoredMatrix<T>::factor_and_leave() {
  if (!has_values_) throw Error(Failure::bad_input, "the last values were refused, so there are none to factor");
  const T* const values = on_ranks() != nullptr ? runtime::acquire(matrix_.values).data() : nullptr;
  if (factor_on_ranks(values, false)) return;
  bring_home();
  has_factors_ = false;
  findings_ = {};
  if (factorer_) factorer_->factor(false);
  has_factors_ = true;
}

template <class T>
void FactoredMatrix<T>::bring_home() {
  if (matrix_.values) return;
  try {
    import_.columns().resize(import_.pattern().entries());
    matrix_.restore();
    on_ranks()->gather_matrix(import_.columns(), matrix_.new_values().span());
  } catch (...) {
    matrix_.release();
    throw;
  }
}

template <class T>
Form FactoredMatrix<T>::form() {
  if (options_.form != Form::automatic) return options_.form;
  if (order() == 0) return Form::lu;
  Factorization<T>& factors = system(false).factors;
  if (factorer_->symmetry() != Symmetry::hermitian)
    return factorer_->symmetry() == Symmetry::general ? Form::lu : Form::ldl;
  return factors.signs().negative % order() == 0 ? Form::cholesky : Form::ldl;
}

template <class T>
Inertia FactoredMatrix<T>::inertia() {
  if (!has_values_) throw Error(Failure::bad_input, "the last values were refused, so there is no inertia");
  if (order() == 0) return {};
  if (findings_.no_inertia) throw Error(*findings_.no_inertia);
  if (!findings_.inertia) {
    bring_home();
    findings_.inertia = find_inertia(devices_, team_, options_, matrix_, has_factors_ ? factorer_.get() : nullptr);
  }
  return *findings_.inertia;
}

template <class T>
Inertia FactoredMatrix<T>::pivot_signs() {
  if (order() == 0) return {};
  Factorization<T>& factors = system(false).factors;
  if (factorer_->symmetry() != Symmetry::hermitian)
    throw Error(Failure::bad_input, "only the L D L' of a real symmetric or Hermitian matrix has signs");
  const Offset negative = factors.signs().negative;
  return {order() - negative, negative, 0};
}

/// The old factors are freed first, so that the peak is that of one factorization.
template <class T>
template <class Factor>
bool FactoredMatrix<T>::replace_factors(const Recipe& recipe, Factor factor) {
  auto next = std::make_unique<Factorer<T>>(devices_, team_, options_, matrix_, recipe);
  next->check_memory();
  factorer_->drop_factors();
  if (!factor(*next)) return false;
  factorer_ = std::move(next);
  ++replacements_;
  return true;
}

template <class T>
void FactoredMatrix<T>::factor_afresh(const Recipe& recipe) {
  replace_factors(recipe, [](Factorer<T>& next) { return next.factor(false), true; });
}

template <class T>
bool FactoredMatrix<T>::apply(Remedy remedy) {
  Recipe recipe = factorer_->recipe();
  if (is_mixed()) {
    recipe.caution.full_precision = true;
    factor_afresh(recipe);
    return true;
  }
  if (remedy == Remedy::full_precision || remedy <= findings_.tried) return false;
  findings_.tried = remedy;
  recipe = remedy == Remedy::reordered ? recipe.reordered(factorer_->statistics().ordering) : recipe.strict();
  const auto factor = [&](Factorer<T>& next) {
    return next.factor_by_recipe(false, remedy == Remedy::strict_if_cheap);
  };
  if (!unless_singular([&] { return replace_factors(recipe, factor); })) return false;
  findings_.tried = std::max(remedy, Remedy::strict);
  return true;
}

template <class T>
std::unique_ptr<Factorer<T>> FactoredMatrix<T>::factor_with_row_sizes(bool transposed, std::span<const double> sizes,
                                                                      int attempt) {
  Recipe recipe{options_.pivot_threshold, options_.ordering, {.matching = true, .full_precision = true}};
  if (attempt == 1) recipe = recipe.strict();
  if (attempt > 1) recipe = recipe.reordered(factorer_->statistics().ordering);
  recipe.caution.row_sizes = sizes;
  auto weighted = std::make_unique<Factorer<T>>(devices_, team_, options_, matrix(transposed), recipe);
  return unless_singular([&] { return weighted->factor(false), true; }) ? std::move(weighted) : nullptr;
}

template <class T>
void FactoredMatrix<T>::confirm_factors() {
  if (findings_.confirmed) return;
  // A scaling for other values can mislead the pivoting, or let the factors underflow.
  const bool suits = equilibrates<T>(matrix_.runtime, factorer_->scaling(),
                                     {matrix_.pattern, runtime::acquire(matrix_.values).span()}, order());
  if (!suits) factor_afresh(factorer_->recipe());
  const auto can_speak = [&] {
    const System<T> plain = system(false);
    return is_mixed() ? refinement_contracts(plain, factorer_->scaling())
                      : probe_factors(plain, factorer_->scaling()).is_stable;
  };
  while (!can_speak()) {
    if (options_.form != Form::automatic && factorer_->symmetry() != Symmetry::general)
      matrix_.require(factorer_->symmetry(), "a symmetric form", options_.index_base);
    if (!apply(Remedy::strict) && !apply(Remedy::reordered)) break;
  }
  findings_.confirmed = true;
}

template <class T>
const Probe& FactoredMatrix<T>::probe() {
  const System<T> plain = system(false);
  if (!findings_.probe) findings_.probe = probe_factors(plain, factorer_->scaling());
  return *findings_.probe;
}

template <class T>
bool FactoredMatrix<T>::is_singular_to_working_precision() {
  const auto contracts = [&] {
    const System<T> plain = system(false);
    return refinement_contracts(plain, factorer_->scaling());
  };
  if (!findings_.singular) findings_.singular = !contracts() && (confirm_factors(), !contracts());
  return *findings_.singular;
}

template <class T>
std::vector<float> FactoredMatrix<T>::density(int cells) {
  const auto values = runtime::acquire(matrix_.values);
  return planned_density<T>(matrix_.runtime, {matrix_.pattern, values.span()}, factorer_->symmetry(), options_, cells);
}

#define SLUICE_INSTANTIATE(T) template class FactoredMatrix<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
