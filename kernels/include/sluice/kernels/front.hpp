#pragma once

#include "sluice/kernels/view.hpp"

namespace sluice::kernels {

/// A square front of order pivots + border, as three packed column-major blocks in memory that someone else owns:
///
///              pivots     border
///     pivots  |       |    upper     |
///     border  | panel | contribution |
template <class T>
struct FrontView {
  T* panel = nullptr;
  T* upper = nullptr;
  T* contribution = nullptr;
  Index pivots = 0;
  Index border = 0;

  SLUICE_ANYWHERE Index order() const { return pivots + border; }
  SLUICE_ANYWHERE View<T> panel_view() const { return packed(panel, order(), pivots); }
  SLUICE_ANYWHERE View<T> upper_view() const { return packed(upper, pivots, border); }
  SLUICE_ANYWHERE View<T> contribution_view() const { return packed(contribution, border, border); }

  SLUICE_ANYWHERE T& operator()(Index i, Index j) const {
    if (j < pivots) return panel_view()(i, j);
    return i < pivots ? upper_view()(i, j - pivots) : contribution_view()(i - pivots, j - pivots);
  }

  SLUICE_ANYWHERE operator FrontView<const T>() const { return {panel, upper, contribution, pivots, border}; }
};

/// A read-only front as a parameter; see ConstView.
template <class T>
using ConstFrontView = std::type_identity_t<FrontView<const T>>;

}  // namespace sluice::kernels
