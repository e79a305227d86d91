// How `ExtendedSolver` saves and loads its factors.
#include <fmt/core.h>

#include "core/loops.hpp"
#include "uses/extended_solver.hpp"

namespace sluice {

template <class T>
void ExtendedSolver<T>::save(const ByteSink& sink) {
  const Form present = form();
  using_factors([&](FactoredMatrix<T>& factored) {
    stored::Factored<T> contents{nullptr, present, deflation_ ? deflation_->pins() : std::vector<Pin<T>>()};
    if (factored.order() > 0) {
      contents.factors = factored.factorer()->supernodes(false);
    } else {
      contents = {std::make_shared<Supernodes<T>>(), Form::lu};
      contents.factors->block_starts = {0};
    }
    const StoredMatrix<T>& matrix = matrix_->matrix(false);
    stored::save<T>({matrix.pattern, runtime::acquire(matrix.values).span()}, contents, sink);
    return true;
  });
}

/// A file that is refused leaves the solver as it was, unless its pins are wrong.
template <class T>
void ExtendedSolver<T>::load(const stored::Source& source) {
  this->guarded([&] {
    const kernels::cpu::SingleThreadedBlas blas;
    require_one_rank("loading factors");
    const auto [pattern, values, contents] = stored::load<T>(*runtime_, source);
    const Form asked = options_.form;
    if (asked != Form::automatic && asked != contents.form &&
        !(asked == Form::ldl && contents.form == Form::cholesky) && pattern.order() > 0) {
      throw Error(Failure::bad_input,
                  fmt::format("cannot load factors from {}: their form is not the one asked for", source.name));
    }
    forget_factors();
    this->solve_.reset();
    this->recycling_.reset();
    this->statistics_ = {};
    matrix_.emplace(devices_, team_, options_, Pattern::csr(pattern.order(), pattern.starts, pattern.cols), values);
    auto deflation = std::make_unique<Deflation<T>>(devices_, options_, matrix_->matrix(false));
    bool is_singular = !contents.pins.empty();
    is_singular ? deflation->adopt(contents) : matrix_->adopt(contents.factors);
    if (!is_singular && options_.singular == Singular::solve && pattern.order() > 0) {  // its saver may not have looked
      matrix_->confirm_factors();
      is_singular = deflation->search(&*matrix_);
      if (is_singular) matrix_->give_up_factors();
    }
    if (is_singular) deflation_ = std::move(deflation);
    loaded_form_ = asked == Form::automatic ? contents.form : asked;
    this->solve_.emplace(*matrix_, arrays_, options_);
    note_statistics();
  });
}

template <class T>
bool ExtendedSolver<T>::has_matrix(const Pattern& pattern, std::span<const T> values) {
  return this->guarded([&] {
    const StoredMatrix<T>& own = this->analyzed().matrix(false);
    const Import import(*runtime_, pattern, options_.index_base);
    const SparseRows& other = import.pattern();
    Array<T> given(other.entries());
    arrays_.with_values(values, [&](std::span<const T> all) { import.gather<T>(*runtime_, all, given); });
    const auto held = runtime::acquire(own.values);
    const auto differs = [&](Index i) {
      for (Offset a = own.pattern.starts[i], b = other.starts[i];; ++a, ++b) {
        while (a < own.pattern.starts[i + 1] && held[a] == T{}) ++a;
        while (b < other.starts[i + 1] && given[b] == T{}) ++b;
        const int ended = (a == own.pattern.starts[i + 1] ? 1 : 0) + (b == other.starts[i + 1] ? 1 : 0);
        if (ended > 0) return ended == 1;
        if (own.pattern.cols[a] != other.cols[b] || held[a] != given[b]) return true;
      }
    };
    return other.order() == own.order() && first_where(*runtime_, own.order(), differs) == none;
  });
}

#define SLUICE_INSTANTIATE(T)                                   \
  template void ExtendedSolver<T>::save(const ByteSink&);       \
  template void ExtendedSolver<T>::load(const stored::Source&); \
  template bool ExtendedSolver<T>::has_matrix(const Pattern&, std::span<const T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
