// Factors or solves one group of systems in lockstep, on any device.
//
// A `Crew` is the threads that share a group. Each thread works on `Crew::width` lanes, from `crew.first_lane()` on.
//   crew.each(count, body)              calls body(i) for each i below count, and waits for all
//   crew.in_order(recurrence, body)     the same for each step, after those that it needs
//   crew.take_maxima(values)            gives each thread the largest of all threads' values, lane by lane
//   crew.any(flag)                      whether the flag is set in any lane, for a flag that depends on the lane alone
//   crew.prefetch(address)              says that the address will soon be read or written
#pragma once

#include <utility>

#include "sluice/kernels/lockstep.hpp"
#include "sluice/kernels/residual.hpp"

namespace sluice::kernels::lockstep {

/// a * b, as a `To`. It is spelled out, because std::complex takes a slow detour for the sake of infinities.
template <class To, class T>
SLUICE_KERNEL_INLINE To product(T a, T b) {
  if constexpr (is_complex<T>) {
    const Real<To> re = a.real();
    const Real<To> im = a.imag();
    return {re * b.real() - im * b.imag(), re * b.imag() + im * b.real()};
  } else {
    return To{a} * b;
  }
}

template <class To, class T>
SLUICE_KERNEL_INLINE To converted(T x) {
  if constexpr (is_complex<T>) {
    return {static_cast<Real<To>>(x.real()), static_cast<Real<To>>(x.imag())};
  } else {
    return static_cast<To>(x);
  }
}

template <class T>
SLUICE_KERNEL_INLINE T inverse(T x) {
  if constexpr (is_complex<T>) {
    const Real<T> scale = 1 / magnitude(x);  // keeps the squares in range
    const T unit{x.real() * scale, x.imag() * scale};
    const Real<T> factor = scale / (unit.real() * unit.real() + unit.imag() * unit.imag());
    return {unit.real() * factor, -unit.imag() * factor};
  } else {
    return 1 / x;
  }
}

/// The same kind of number in double precision.
template <class T>
struct Doubled {
  using Type = double;
};
template <template <class> class Complex, class R>
struct Doubled<Complex<R>> {
  using Type = Complex<double>;
};

template <class Crew, class T>
class Group {
 public:
  SLUICE_KERNEL_INLINE Group(Crew crew, const Groups<T>& all, Offset group)
      : crew_(crew),
        first_(group * lanes + crew.first_lane()),
        systems_(all.systems),
        entries_(all.entries),
        factor_entries_(all.factor_entries),
        values_(all.values + group * lanes * all.entries + crew.first_lane()),
        factors_(all.factors + group * lanes * all.factor_entries + crew.first_lane()) {}

  SLUICE_ANYWHERE void factor(const Factoring<T>& job) const {
    if (job.sources.places == nullptr) {
      interleave(job.given, entries_, false, values_);
    } else {
      crew_.each(entries_, [&](Index e) {
        for (int l = 0; l < width; ++l)
          at(values_, e)[l] = job.sources.value(job.given + system(l) * job.given_entries, e);
      });
    }
    Real<T> zero[width] = {};  // or NaN
    crew_.in_order(job.elimination, [&](Index s) { take_step<true>(job.elimination, s, values_, factors_, zero); });
    double failed[width];
    for (int l = 0; l < width; ++l) failed[l] = zero[l] == 0 ? 0 : 1;
    crew_.take_maxima(failed);
    crew_.each(1, [&](Index) {
      for (int l = 0; l < width && is_present(l); ++l) job.failed[system(l)] = failed[l] == 0 ? 0 : 1;
    });
  }

  /// Each lane refines until its error is at most the target or no longer halves, whatever the other lanes do.
  SLUICE_ANYWHERE void solve(const Solving<T>& job, T* work) const {
    T* const b = work + crew_.first_lane();
    T* const x = at(b, job.order);
    T* const r = at(x, job.order);
    T* const between = at(r, job.order);
    interleave(job.b, job.order, job.conjugated, b);
    substitute(job, b, between, x);

    Verdict verdicts[width];
    for (int l = 0; l < width; ++l) verdicts[l] = {HUGE_VAL, 0, 0};
    for (Index steps = 0;; ++steps) {
      const Norms norms = check(job, b, x, r);
      bool goes_on = false;
      for (int l = 0; l < width; ++l) {
        if (verdicts[l].steps < steps) continue;
        const bool refines =
            norms.error[l] > job.target && norms.error[l] < verdicts[l].error / 2 && steps < most_steps;
        verdicts[l] = {norms.error[l], norms.products[l] / norms.b[l], refines ? steps + 1 : steps};
        goes_on = goes_on || refines;
      }
      if (!crew_.any(goes_on)) break;
      substitute(job, r, between, r);
      crew_.each(job.order, [&](Index i) {
        for (int l = 0; l < width; ++l) {
          if (verdicts[l].steps > steps) at(x, i)[l] += at(r, i)[l];
        }
      });
    }

    crew_.each((job.order + run - 1) / run, [&](Index k) {
      const Index end = job.order - k * run < run ? job.order : k * run + run;
      for (int l = 0; l < width && is_present(l); ++l) {
        T* const own = job.x + system(l) * job.order;
        crew_.prefetch(own + (end < job.order - ahead ? end + ahead : 0));
        for (Index i = k * run; i < end; ++i) own[i] = conjugate_if(job.conjugated, at(x, i)[l]);
        if (k == 0) job.verdicts[system(l)] = verdicts[l];
      }
    });
  }

 private:
  using Wide = typename Doubled<T>::Type;

  static constexpr int width = Crew::width;
  static constexpr Index most_steps = 4;
  static constexpr Index ahead = 48;   ///< How many slots or steps early a prefetch comes.
  static constexpr Index run = width;  ///< The numbers of one system that a thread writes together.
  /// Up to this length, the rounding errors of a plain sum stay far below any backward error that is asked for.
  static constexpr Offset short_row = 128;

  /// Maxima over the rows. `products`, of |A||x|, and `b` are divided by the rows' sums in |A|.
  struct Norms {
    double error[width] = {};
    double products[width] = {};
    double b[width] = {};
  };

  template <class U>
  SLUICE_KERNEL_INLINE static U* at(U* slots, Offset slot) {
    return slots + slot * lanes;
  }
  SLUICE_KERNEL_INLINE static void raise(double& largest, double value) { largest = value > largest ? value : largest; }
  SLUICE_KERNEL_INLINE bool is_present(int l) const { return first_ + l < systems_; }
  SLUICE_KERNEL_INLINE Offset system(int l) const { return is_present(l) ? first_ + l : systems_ - 1; }

  /// Takes `size` numbers of each system, where they lie system after system.
  SLUICE_KERNEL_INLINE void interleave(const T* all, Index size, bool conjugated, T* slots) const {
    const T* own[width];
    for (int l = 0; l < width; ++l) own[l] = all + system(l) * size;
    crew_.each(size, [&](Index i) {
      const Index later = i < size - 2 * ahead ? i + ahead : 0;
      crew_.prefetch(own[i % width] + later + (later > 0 ? ahead : 0));
      crew_.prefetch(at(slots, later));
      copy_lanes(own, i, conjugated, at(slots, i), std::make_integer_sequence<int, width>());
    });
  }

  template <int... L>
  SLUICE_KERNEL_INLINE static void copy_lanes(const T* const* own, Index i, bool conjugated, T* slot,
                                              std::integer_sequence<int, L...> /*lanes*/) {
    const T numbers[] = {conjugate_if(conjugated, own[L][i])...};
    ((slot[L] = numbers[L]), ...);
  }

  /// If it `MakesFactors`, a result that is not finite turns `zero` into NaN.
  template <bool MakesFactors>
  SLUICE_KERNEL_INLINE void take_step(const Recurrence& recurrence, Index s, const T* in, T* out,
                                      Real<T>* zero = nullptr) const {
    const Step step = recurrence.steps[s];
    const Term* const terms = recurrence.terms;
    const Step& later = recurrence.steps[s < recurrence.size - ahead ? s + ahead : s];
    crew_.prefetch(at(in, later.source < 0 ? 0 : later.source));
    crew_.prefetch(at(out, later.target));
    T sum[width];
    for (int l = 0; l < width; ++l) sum[l] = T{};
    if (step.source >= 0) {
      for (int l = 0; l < width; ++l) sum[l] = at(in, step.source)[l];
    }
    for (Index t = step.first_term; t < recurrence.steps[s + 1].first_term; ++t) {
      const Term term = terms[t];
      if (!MakesFactors) crew_.prefetch(at(factors_, term.factor < factor_entries_ - ahead ? term.factor + ahead : 0));
      for (int l = 0; l < width; ++l) sum[l] -= product<T>(at(factors_, term.factor)[l], at(out, term.result)[l]);
    }
    if (step.pivot >= 0) {
      for (int l = 0; l < width; ++l) sum[l] = product<T>(sum[l], at(factors_, step.pivot)[l]);
    } else if (step.pivot == Step::inverts) {
      for (int l = 0; l < width; ++l) sum[l] = inverse(sum[l]);
    }
    for (int l = 0; l < width; ++l) at(out, step.target)[l] = sum[l];
    if constexpr (MakesFactors) {
      for (int l = 0; l < width; ++l) zero[l] += 0 * magnitude(sum[l]);
    }
  }

  /// `x` may be `b`.
  SLUICE_KERNEL_INLINE void substitute(const Solving<T>& job, const T* b, T* between, T* x) const {
    crew_.in_order(job.forward, [&](Index s) { take_step<false>(job.forward, s, b, between); });
    crew_.in_order(job.backward, [&](Index s) { take_step<false>(job.backward, s, between, x); });
  }

  /// r = b - A x. The error is never below the true one: magnitudes stand in for moduli at the worst, and of the
  /// allowance for underflow only the least is made. It is infinite if anything is not finite.
  SLUICE_KERNEL_INLINE Norms check(const Solving<T>& job, const T* b, const T* x, T* r) const {
    Norms norms;
    double zero[width] = {};  // or NaN
    crew_.each(job.order, [&](Index i) {
      job.starts[i + 1] - job.starts[i] <= short_row ? check_row<false>(job, i, b, x, r, norms, zero)
                                                     : check_row<true>(job, i, b, x, r, norms, zero);
    });
    for (int l = 0; l < width; ++l) norms.error[l] = zero[l] == 0 ? norms.error[l] : HUGE_VAL;
    crew_.take_maxima(norms.error);
    crew_.take_maxima(norms.products);
    crew_.take_maxima(norms.b);
    return norms;
  }

  template <bool Compensated>
  SLUICE_KERNEL_INLINE void check_row(const Solving<T>& job, Index i, const T* b, const T* x, T* r, Norms& norms,
                                      double (&zero)[width]) const {
    constexpr double least_normal = sizeof(Real<T>) == sizeof(float) ? 0x1p-126 : 0x1p-1022;
    constexpr double least_modulus = is_complex<T> ? 0.7071 : 1;  // of a number whose magnitude is 1
    Wide sum[width];
    CompensatedSum<Wide> long_sum[Compensated ? width : 1];
    double products[width];
    double matrix[width];
    for (int l = 0; l < width; ++l) sum[l] = Wide{}, products[l] = matrix[l] = 0;
    for (Offset e = job.starts[i]; e < job.starts[i + 1]; ++e) {
      const T* entry = at(values_, job.slots != nullptr ? job.slots[e] : e);
      crew_.prefetch(at(values_, e < entries_ - ahead ? e + ahead : 0));
      const T* unknown = at(x, job.cols[e]);
      for (int l = 0; l < width; ++l) {
        const Wide term = product<Wide>(entry[l], unknown[l]);
        if constexpr (Compensated) {
          long_sum[l].add(term);
        } else {
          sum[l] += term;
        }
        products[l] += magnitude(term);
        matrix[l] += magnitude(entry[l]);
      }
    }
    T residual[width];
    for (int l = 0; l < width; ++l) {
      if constexpr (Compensated) sum[l] = long_sum[l].value();
      const Wide side = converted<Wide>(at(b, i)[l]);
      const double size = least_modulus * (products[l] + magnitude(side)) + least_normal;
      const double per_entry = 1 / matrix[l];
      residual[l] = converted<T>(side - sum[l]);
      zero[l] += 0 * size;
      raise(norms.error[l], magnitude(side - sum[l]) / size);
      raise(norms.products[l], products[l] * per_entry);
      raise(norms.b[l], magnitude(side) * per_entry);
    }
    for (int l = 0; l < width; ++l) at(r, i)[l] = residual[l];
  }

  Crew crew_;
  Offset first_;  ///< The system in this thread's first lane.
  Offset systems_;
  Index entries_;
  Index factor_entries_;
  T* values_;
  T* factors_;
};

}  // namespace sluice::kernels::lockstep
