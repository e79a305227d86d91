// MKL's PARDISO, with threaded nested dissection. It makes only Schur complements. See uses_peer.hpp.
#include <mkl_pardiso.h>

#include <array>

#include "uses_peer.hpp"

namespace {

template <class T>
std::vector<T> run_pardiso(sluice::bench::Job<T>& job) {
  constexpr bool real = std::is_same_v<T, double>;
  const MKL_INT type = !job.symmetric ? (real ? 11 : 13) : !real ? 6 : job.definite ? 2 : -2;
  std::array<void*, 64> state{};
  std::array<MKL_INT, 64> settings{};
  pardisoinit(state.data(), &type, settings.data());
  settings[1] = 3;   // threaded METIS
  settings[34] = 1;  // indices from 0
  settings[35] = 2;  // a Schur complement, and factors that can condense and expand
  std::vector<MKL_INT> is_kept(job.order);
  for (const int i : job.keep) is_kept[i] = 1;
  std::vector<T> result(job.keep.size() * job.keep.size());
  const auto run = [&](MKL_INT step) {
    const MKL_INT one = 1, quiet = 0;
    MKL_INT error = 0;
    pardiso(state.data(), &one, &one, &type, &step, &job.order, job.values.data(), job.starts.data(), job.cols.data(),
            is_kept.data(), &one, settings.data(), &quiet, nullptr, result.data(), &error);
    if (error != 0) throw std::runtime_error(fmt::format("PARDISO fails with {}", error));
  };
  sluice::bench::phase("analyze", [&] { run(11); });
  sluice::bench::phase("factor", [&] { run(22); });
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  return sluice::bench::run_peer({argv, argv + argc}, [](auto& job) { return run_pardiso(job); });
}
