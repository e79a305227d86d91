// Version 1 of stored factors, which docs/stored-factors.md defines. Every later release must read it: a change to
// anything here is a new version, beside this one.
#pragma once

#include "sluice/options.hpp"
#include "sluice/runtime/runtime.hpp"
#include "stored/files.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice::stored {

/// The codes of the section "about".
enum class FormCode : std::int64_t { lu = 1, cholesky = 2, ldl = 3 };
enum class ShapeCode : std::int64_t { lu = 0, hermitian = 1, complex_symmetric = 2 };

/// An entry that is added to a singular matrix. With one for each dimension of its null space, the sum is regular.
template <class T>
struct Pin {
  Index row;
  Index col;
  T value;
};

/// The factors are those of the matrix with its pins.
template <class T>
struct Factored {
  SharedSupernodes<T> factors;
  Form form;
  std::vector<Pin<T>> pins{};
};

template <class T>
void save(SparseView<T> matrix, const Factored<T>& factored, const ByteSink& sink);

template <class T>
struct Loaded {
  SparseRows pattern;
  Array<T> values;
  Factored<T> factored;
};

/// Tests every checksum, size and index. Real numbers can be loaded as complex ones.
template <class T>
Loaded<T> load(runtime::Runtime& rt, const Source& source);

/// Calls `visit(entries)` for the runs of a node's values, in the order in which they are stored. A symmetric form has
/// its columns from the diagonal down, each after the entry of D above the diagonal, which the first one lacks.
template <class T, class Visit>
void for_each_run(const Supernode<T>& node, bool symmetric, Visit visit) {
  if (!symmetric) return visit(std::span(node.values, node.size()));
  for (Index j = 0; j < node.pivots; ++j)
    visit(std::span(&node.panel()(std::max(j - 1, 0), j), node.panel().column(j + 1)));
}

template <class T>
Offset stored_entries(const Supernode<T>& node, bool symmetric) {
  return node.size() - (symmetric ? Offset{node.pivots - 1} * (node.pivots - 2) / 2 : 0);
}

}  // namespace sluice::stored
