#include "ma97.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <utility>

#include "kkt_factors.hpp"

namespace sluice::ipopt {
namespace {

// The handle of an analysis is the order plus one, and owns no memory. Ipopt analyzes into handles that are not
// initialized, and also into those in use without freeing them, so a pointer could be neither freed nor kept.
void* handle_for(int order) {
  return reinterpret_cast<void*>(static_cast<std::uintptr_t>(order) + 1);  // NOLINT(performance-no-int-to-ptr)
}
int order_in(void* handle) { return static_cast<int>(reinterpret_cast<std::uintptr_t>(handle) - 1); }

void require(bool holds) {
  if (!holds) throw Error(Failure::bad_input, "a bad call");
}

Flag flag_for(Failure failure) {
  switch (failure) {
    case Failure::singular: return singular;
    case Failure::bad_input: return bad_call;
    case Failure::out_of_memory: return out_of_memory;
    default: return other_failure;
  }
}

/// Runs `work`, and turns what it throws into the flag.
template <class Work>
void report(Info* info, Work work) noexcept {
  if (info == nullptr) return;
  *info = {};
  try {
    work();
  } catch (const Error& error) {
    info->flag = flag_for(error.failure());
  } catch (const std::bad_alloc&) {
    info->flag = out_of_memory;
  } catch (...) {
    info->flag = other_failure;
  }
}

Ordering ordering_for(int order) {
  if (order == amd || order == matched_amd) return Ordering::amd;
  return order == metis || order == matched_metis ? Ordering::metis : Ordering::automatic;
}

/// Ipopt reads the number of negative eigenvalues after a solve too.
void describe(const KktFactors& factors, const Control& control, Info& info) {
  const Statistics& statistics = factors.statistics();
  info.rank = static_cast<int>(statistics.order);
  info.delayed_pivots = static_cast<int>(std::min<std::int64_t>(statistics.delayed_pivots, INT_MAX));
  info.factor_entries = statistics.factor_entries;
  info.factor_flops = static_cast<long>(statistics.factor_flops);
  info.negative_eigenvalues = factors.negative_eigenvalues();
  info.ordering = control.ordering;
}

}  // namespace

void ma97_default_control_d(Control* control) {
  if (control == nullptr) return;
  *control = {};
  control->ordering = any_order;
  control->pivot_threshold = Options{}.pivot_threshold;
}

void ma97_analyse_d(int /*check*/, int order, const int* /*starts*/, const int* /*rows*/, double* /*values*/,
                    void** analysis, const Control* control, Info* info, int* permutation) {
  report(info, [&] {
    require(order >= 0 && analysis != nullptr && control != nullptr && permutation == nullptr);
    *analysis = handle_for(order);
    info->rank = order;
    info->ordering = control->ordering;
  });
}

void ma97_factor_d(int matrix_type, const int* starts, const int* rows, const double* values, void** analysis,
                   void** factors, const Control* control, Info* info, double* scaling) {
  report(info, [&] {
    require(matrix_type == real_indefinite && starts != nullptr && rows != nullptr && values != nullptr);
    require(analysis != nullptr && *analysis != nullptr && factors != nullptr && control != nullptr);
    const int order = order_in(*analysis);
    if (scaling != nullptr) std::fill_n(scaling, order, 1.0);
    if (*factors == nullptr) *factors = new KktFactors;
    KktFactors& kkt = *static_cast<KktFactors*>(*factors);
    kkt.factor({order, starts, rows, control->index_base != 0 ? 1 : 0}, values,
               {ordering_for(control->ordering), control->pivot_threshold});
    describe(kkt, *control, *info);
  });
}

void ma97_solve_d(int job, int columns, double* x, int stride, void** /*analysis*/, void** factors,
                  const Control* control, Info* info) {
  report(info, [&] {
    require(job == 0 && columns >= 0 && x != nullptr && factors != nullptr && *factors != nullptr &&
            control != nullptr);
    KktFactors& kkt = *static_cast<KktFactors*>(*factors);
    kkt.solve(x, columns, stride);
    describe(kkt, *control, *info);
  });
}

void ma97_factor_solve_d(int matrix_type, const int* starts, const int* rows, const double* values, int columns,
                         double* x, int stride, void** analysis, void** factors, const Control* control, Info* info,
                         double* scaling) {
  ma97_factor_d(matrix_type, starts, rows, values, analysis, factors, control, info, scaling);
  if (info != nullptr && info->flag == success) ma97_solve_d(0, columns, x, stride, analysis, factors, control, info);
}

void ma97_free_akeep_d(void** analysis) {
  if (analysis != nullptr) *analysis = nullptr;
}

void ma97_finalise_d(void** analysis, void** factors) {
  ma97_free_akeep_d(analysis);
  if (factors != nullptr) delete static_cast<KktFactors*>(std::exchange(*factors, nullptr));
}

}  // namespace sluice::ipopt
