#pragma once

#include "core/import.hpp"

namespace sluice {

/// The caller's arrays of a matrix whose entries are some of those of a larger pattern. The others are zero.
class Subpattern {
 public:
  /// Throws as `Import` does.
  Subpattern(runtime::Runtime& rt, const Pattern& given, const SparseRows& whole, int index_base);

  /// Whether the larger pattern has the same order, and all the entries.
  bool fits() const { return fits_; }

  /// See `Import::gather`. `values` has one for each entry of the larger pattern.
  template <class T>
  void gather(runtime::Runtime& rt, std::span<const T> given, std::span<T> values) const;

 private:
  Import import_;
  Array<Offset> places_;  ///< Of its entries among those of the larger pattern.
  bool fits_ = false;
};

}  // namespace sluice
