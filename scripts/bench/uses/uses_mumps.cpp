// MUMPS on one process, with threaded BLAS and METIS. See uses_peer.hpp.
#include <dmumps_c.h>
#include <zmumps_c.h>

#include <numeric>

#include "uses_peer.hpp"

namespace {

template <class T>
std::vector<T> run_mumps(sluice::bench::Job<T>& job) {
  constexpr bool real = std::is_same_v<T, double>;
  std::conditional_t<real, DMUMPS_STRUC_C, ZMUMPS_STRUC_C> id{};
  const auto control = [&](int number) -> int& { return id.icntl[number - 1]; };
  const auto run = [&](int step) {
    constexpr int lacks_room = -9;
    do {
      id.job = step;
      if constexpr (real) dmumps_c(&id);
      if constexpr (!real) zmumps_c(&id);
    } while (id.infog[0] == lacks_room && (control(14) *= 4) < 100000);
    if (id.infog[0] < 0) throw std::runtime_error(fmt::format("MUMPS fails with {}", id.infog[0]));
  };
  id.par = 1;
  id.comm_fortran = -987654;
  id.sym = job.definite ? 1 : job.symmetric ? 2 : 0;
  run(-1);
  control(1) = control(2) = control(3) = -1;  // quiet
  control(7) = 5;                             // METIS
  control(14) = 100;                          // room for delayed pivots, in percent

  std::vector<int> rows;
  for (int i = 0; i < job.order; ++i) rows.resize(job.starts[i + 1], i + 1);
  for (std::vector<int>* numbers : {&job.cols, &job.keep}) {
    for (int& number : *numbers) ++number;
  }
  id.n = job.order;
  id.nnz = std::ssize(rows);
  id.irn = rows.data();
  id.jcn = job.cols.data();
  id.a = reinterpret_cast<decltype(id.a)>(job.values.data());
  std::vector<T> result(job.keep.empty() ? job.order : job.keep.size() * job.keep.size());
  if (!job.keep.empty()) {
    control(19) = 1;
    id.size_schur = static_cast<int>(job.keep.size());
    id.listvar_schur = job.keep.data();
    id.schur = reinterpret_cast<decltype(id.schur)>(result.data());
  }
  sluice::bench::phase("analyze", [&] { run(1); });
  sluice::bench::phase("factor", [&] { run(2); });
  if (!job.keep.empty()) return result;

  std::vector<int> diagonal(job.order + 1);
  std::iota(diagonal.begin(), diagonal.end(), 1);
  std::vector<int> starts = diagonal;
  control(30) = 1;
  id.nrhs = id.nz_rhs = job.order;
  id.irhs_ptr = starts.data();
  id.irhs_sparse = diagonal.data();
  id.rhs_sparse = reinterpret_cast<decltype(id.rhs_sparse)>(result.data());
  sluice::bench::phase("invert", [&] { run(3); });
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  return sluice::bench::run_peer({argv, argv + argc}, [](auto& job) { return run_mumps(job); });
}
