#pragma once

#include <fmt/core.h>

#include "api/caller_arrays.hpp"
#include "sluice/error.hpp"
#include "sluice/factors.hpp"

namespace sluice {

/// The caller's b and x of one call, with their leading dimensions.
template <class T>
class StridedVectors {
 public:
  /// Throws `Failure::bad_input` unless they hold the same number of columns, and are one array or apart.
  StridedVectors(const CallerArrays<T>& arrays, Index order, std::span<const T> b, std::span<T> x,
                 const SolveOptions& settings)
      : arrays_(arrays),
        order_(order),
        b_(b),
        x_(x),
        b_stride_(settings.b_stride == 0 ? order : settings.b_stride),
        x_stride_(settings.x_stride == 0 ? order : settings.x_stride),
        columns_(columns_in("b", std::ssize(b), b_stride_)) {
    if (const Offset columns = columns_in("x", std::ssize(x), x_stride_); columns != columns_)
      throw Error(Failure::bad_input, fmt::format("x has {} columns, but b has {}", columns, columns_));
    const std::less<const T*> before;
    if (is_packed() && b.data() != x.data() && before(b.data(), x.data() + x.size()) &&
        before(x.data(), b.data() + b.size()))
      throw Error(Failure::bad_input, "x overlaps b without being the same array");
  }

  bool is_packed() const { return b_stride_ == order_ && x_stride_ == order_; }

  /// Calls `solve(columns)` on a packed copy of b on the host, and puts the result in x. It does so after a
  /// `Failure::inaccurate` too. With `conjugated`, the copy holds the conjugates of both.
  template <class Solve>
  void through_host(bool conjugated, Solve solve) const {
    if (columns_ == 0) return;
    Array<T> own(columns_ * order_);
    const auto copy = [&](const T* from, Offset from_stride, T* to, Offset to_stride) {
      for (Offset j = 0; j < columns_; ++j) {
        for (Index i = 0; i < order_; ++i)
          to[i + j * to_stride] = kernels::conjugate_if(conjugated, from[i + j * from_stride]);
      }
    };
    const auto deliver = [&] {
      arrays_.change(x_, [&](std::span<T> x) { copy(own.data(), order_, x.data(), x_stride_); });
    };
    arrays_.with_values(b_, [&](std::span<const T> b) { copy(b.data(), b_stride_, own.data(), order_); });
    try {
      solve(std::span(own));
    } catch (const Error& error) {
      if (error.failure() == Failure::inaccurate) deliver();
      throw;
    }
    deliver();
  }

 private:
  /// The last column may end anywhere between its last row and the start of the next.
  Offset columns_in(const char* name, Offset size, Offset stride) const {
    if (stride < order_) {
      throw Error(Failure::bad_input, fmt::format("the leading dimension of {} is {}, which is less than the order {}",
                                                  name, stride, order_));
    }
    if (size == 0 || (order_ == 0 && stride > 0)) return 0;
    if (order_ == 0 || (size - 1) % stride + 1 < order_) {
      throw Error(Failure::bad_input,
                  fmt::format("{} has {} entries, which make no whole columns of the order {}", name, size, order_));
    }
    return (size - 1) / stride + 1;
  }

  const CallerArrays<T>& arrays_;
  Index order_;
  std::span<const T> b_;
  std::span<T> x_;
  Offset b_stride_;
  Offset x_stride_;
  Offset columns_;
};

}  // namespace sluice
