#include "cpu/routines.hpp"

namespace sluice::kernels::cpu {
namespace {

/// Calls `visit` with each table that this CPU can run, the quickest last.
template <class T, class Visit>
void visit_supported(Visit visit) {
  visit(portable::routines<T>());
#ifdef SLUICE_HAS_AVX
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
  visit(avx2::routines<T>());
  if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512dq")) return;
  visit(avx512::routines<T>());
#endif
}

template <class T>
const Routines<T>& quickest() {
  static const Routines<T> table = [] {
    Routines<T> last = {};
    visit_supported<T>([&](const Routines<T>& routines) { last = routines; });
    return last;
  }();
  return table;
}

/// The tables are chosen as the library is loaded. Later, a fork could catch the guard of one of those statics locked.
[[gnu::constructor]] void choose_tables() {
#define CHOOSE(T) quickest<T>();
  SLUICE_FOR_EACH_SCALAR(CHOOSE)
}

}  // namespace

template <class T>
std::vector<Routines<T>> supported_routines() {
  std::vector<Routines<T>> tables;
  visit_supported<T>([&](const Routines<T>& routines) { tables.push_back(routines); });
  return tables;
}

const char* instruction_set() { return quickest<double>().instruction_set; }

template <class T>
Index factor_panel(View<T> panel, Index candidates, Real<T> threshold, Index* row_swaps, Index* column_order) {
  return quickest<T>().factor_panel(panel, candidates, threshold, row_swaps, column_order);
}

template <class T>
Index factor_front(FrontView<T> front, Real<T> threshold, Index* row_swaps, Index* column_order) {
  return quickest<T>().factor_front(front, threshold, row_swaps, column_order);
}

template <class T>
bool factor_on_diagonal(T* work, Real<T> threshold, const FrontView<T>& front) {
  return quickest<T>().factor_on_diagonal(work, threshold, front);
}

template <class T>
void swap_rows(View<T> a, const Index* row_swaps, Index count) {
  quickest<T>().swap_rows(a, row_swaps, count);
}

template <class T>
void solve_triangle(Triangle triangle, ConstView<T> lu, View<T> b) {
  quickest<T>().solve_triangle(triangle, lu, b);
}

template <class T>
void solve_front(Triangle triangle, ConstFrontView<T> front, View<T> w) {
  quickest<T>().solve_front(triangle, front, w);
}

template <class T>
void sweep_fronts(Triangle triangle, Symmetry symmetry, std::span<const SweptFront<T>> fronts, Index pivots,
                  std::span<const Index> borders, View<T> w, T* scratch) {
  quickest<T>().sweep_fronts(triangle, symmetry, fronts, pivots, borders, w, scratch);
}

template <class T>
void subtract_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  quickest<T>().subtract_product(a, b, c);
}

template <class T>
void negated_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  quickest<T>().negated_product(a, b, c);
}

template <class T>
void subtract_transposed_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  quickest<T>().subtract_transposed_product(a, b, c);
}

template <class T>
void extend_add(const ConstView<T>& source, const Index* row_map, const Index* col_map, Index first_col,
                const View<T>& target, Index first_row) {
  quickest<T>().extend_add(source, row_map, col_map, first_col, target, first_row);
}

template <class T>
void extend_add(ConstView<T> source, const Index* row_map, const Index* col_map, FrontView<T> target) {
  quickest<T>().extend_add_front(source, row_map, col_map, target);
}

template <class T>
void factor_symmetric_panel(View<T> panel, PlannedPairs planned, PivotRule<Real<T>> rule, PivotRecord<Index> record,
                            T* scratch) {
  quickest<T>().factor_symmetric_panel(panel, planned, rule, record, scratch);
}

template <class T>
void make_upper(const BlockDiagonal<T>& d, ConstView<T> l, View<T> u) {
  quickest<T>().make_upper(d, l, u);
}

template <class T>
void lower_product(ConstView<T> minuend, ConstView<T> a, ConstView<T> b, View<T> c) {
  quickest<T>().lower_product(minuend, a, b, c);
}

template <class T>
void extend_add_lower(const ConstView<T>& source, const Index* map, Symmetry symmetry, Index first,
                      const View<T>& target) {
  quickest<T>().extend_add_lower(source, map, symmetry, first, target);
}

template <class T>
void mirror(ConstView<T> from, Symmetry symmetry, View<T> to) {
  for (Index j = 0; j < to.cols; ++j) {
    for (Index i = 0; i < to.rows; ++i) to(i, j) = i >= j ? from(i, j) : mirror_of(from(j, i), symmetry);
  }
}

#define INSTANTIATE(T)                                                                                          \
  template std::vector<Routines<T>> supported_routines();                                                       \
  template Index factor_panel(View<T>, Index, Real<T>, Index*, Index*);                                         \
  template Index factor_front(FrontView<T>, Real<T>, Index*, Index*);                                           \
  template bool factor_on_diagonal(T*, Real<T>, const FrontView<T>&);                                           \
  template void swap_rows(View<T>, const Index*, Index);                                                        \
  template void solve_triangle(Triangle, ConstView<T>, View<T>);                                                \
  template void solve_front(Triangle, ConstFrontView<T>, View<T>);                                              \
  template void sweep_fronts(Triangle, Symmetry, std::span<const SweptFront<T>>, Index, std::span<const Index>, \
                             View<T>, T*);                                                                      \
  template void subtract_product(ConstView<T>, ConstView<T>, View<T>);                                          \
  template void negated_product(ConstView<T>, ConstView<T>, View<T>);                                           \
  template void subtract_transposed_product(ConstView<T>, ConstView<T>, View<T>);                               \
  template void extend_add(const ConstView<T>&, const Index*, const Index*, Index, const View<T>&, Index);      \
  template void extend_add(ConstView<T>, const Index*, const Index*, FrontView<T>);                             \
  template void factor_symmetric_panel(View<T>, PlannedPairs, PivotRule<Real<T>>, PivotRecord<Index>, T*);      \
  template void make_upper(const BlockDiagonal<T>&, ConstView<T>, View<T>);                                     \
  template void lower_product(ConstView<T>, ConstView<T>, ConstView<T>, View<T>);                               \
  template void extend_add_lower(const ConstView<T>&, const Index*, Symmetry, Index, const View<T>&);           \
  template void mirror(ConstView<T>, Symmetry, View<T>);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace sluice::kernels::cpu

namespace sluice::kernels::lockstep {

template <class T>
void factor_on_cpu(const Factoring<T>& job, Offset group) {
  cpu::quickest<T>().factor_group(job, group);
}

template <class T>
void solve_on_cpu(const Solving<T>& job, Offset group, T* work) {
  cpu::quickest<T>().solve_group(job, group, work);
}

#define INSTANTIATE_LOCKSTEP(T)                             \
  template void factor_on_cpu(const Factoring<T>&, Offset); \
  template void solve_on_cpu(const Solving<T>&, Offset, T*);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE_LOCKSTEP)

}  // namespace sluice::kernels::lockstep
