// MUMPS under MPI, with the matrix and the vectors on rank 0 and its own choice of ordering.
#include <dmumps_c.h>
#include <zmumps_c.h>

#include "peer.hpp"

namespace sluice::bench {
namespace {

template <class T>
class Mumps {
  static constexpr bool real = std::is_same_v<T, double>;

 public:
  explicit Mumps(const io::Csr& a) : values_(a.view<T>().begin(), a.view<T>().end()) {
    id_.par = 1;
    id_.comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD);
    run(-1);
    for (io::Index i = 0; i < a.rows; ++i) rows_.insert(rows_.end(), a.starts[i + 1] - a.starts[i], i + 1);
    for (const io::Index j : a.col) cols_.push_back(j + 1);
    id_.n = a.rows;
    id_.nnz = a.entries();
    id_.irn = rows_.data();
    id_.jcn = cols_.data();
    id_.a = reinterpret_cast<decltype(id_.a)>(values_.data());
    id_.icntl[0] = id_.icntl[1] = id_.icntl[2] = -1;  // quiet
    id_.icntl[13] = 100;                              // room for delayed pivots, in percent
  }

  void analyze() { run(1); }
  void factor() { run(2); }
  void refactor() { run(2); }
  void solve(const std::vector<T>& b, std::vector<T>& x) {
    x = b;
    id_.rhs = reinterpret_cast<decltype(id_.rhs)>(x.data());
    run(3);
  }

 private:
  void run(int job) {
    id_.job = job;
    if constexpr (real) {
      dmumps_c(&id_);
    } else {
      zmumps_c(&id_);
    }
    if (id_.infog[0] < 0) throw std::runtime_error(fmt::format("MUMPS error {}", id_.infog[0]));
  }

  std::conditional_t<real, DMUMPS_STRUC_C, ZMUMPS_STRUC_C> id_{};
  std::vector<int> rows_, cols_;
  std::vector<T> values_;
};

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) { return sluice::bench::run_peer<sluice::bench::Mumps>(argc, argv); }
