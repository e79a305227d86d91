// SuperLU_DIST with its default options, on one row of ranks that each have an equal block of the matrix's rows.
#include <superlu_ddefs.h>
#include <superlu_zdefs.h>

#include "peer.hpp"

namespace sluice::bench {
namespace {

template <class T>
struct Api;

#define SLUICE_API(T, Own, x, type)                                  \
  template <>                                                        \
  struct Api<T> {                                                    \
    using Scalar = Own;                                              \
    static constexpr Dtype_t kind = type;                            \
    static constexpr auto create = x##Create_CompRowLoc_Matrix_dist; \
    static constexpr auto drive = p##x##gssvx;                       \
    x##ScalePermstruct_t scaling{};                                  \
    x##LUstruct_t lu{};                                              \
    x##SOLVEstruct_t solve{};                                        \
    explicit Api(int n) {                                            \
      x##ScalePermstructInit(n, n, &scaling);                        \
      x##LUstructInit(n, &lu);                                       \
    }                                                                \
  };
SLUICE_API(double, double, d, SLU_D)
SLUICE_API(std::complex<double>, doublecomplex, z, SLU_Z)

template <class T>
class SuperLu {
  using Scalar = typename Api<T>::Scalar;

 public:
  explicit SuperLu(const io::Csr& a) : a_(a), api_(a.rows) {
    const int ranks = world_size();
    for (int rank = 0; rank < ranks; ++rank) {
      firsts_.push_back(static_cast<int>(std::int64_t{a.rows} * rank / ranks));
      sizes_.push_back(static_cast<int>(std::int64_t{a.rows} * (rank + 1) / ranks) - firsts_.back());
    }
    superlu_gridinit(MPI_COMM_WORLD, 1, ranks, &grid_);
    set_default_options_dist(&options_);
    options_.PrintStat = NO;
    options_.IterRefine = NOREFINE;
    PStatInit(&statistics_);
  }

  /// It has no such phase of its own: the first factorization includes it.
  void analyze() {}
  void factor() { factor_as(DOFACT); }
  void refactor() { factor_as(SamePattern_SameRowPerm); }

  /// The vectors come from rank 0 and go back there, as with the other solvers.
  void solve(const std::vector<T>& b, std::vector<T>& x) {
    const MPI_Datatype type = std::is_same_v<T, double> ? MPI_DOUBLE : MPI_C_DOUBLE_COMPLEX;
    MPI_Scatterv(b.data(), sizes_.data(), firsts_.data(), type, own_.data(), rows(), type, 0, MPI_COMM_WORLD);
    options_.Fact = FACTORED;
    drive(1);
    MPI_Gatherv(own_.data(), rows(), type, x.data(), sizes_.data(), firsts_.data(), type, 0, MPI_COMM_WORLD);
  }

 private:
  int rows() const { return sizes_[world_rank()]; }

  /// The driver scales and permutes the matrix in place, so it gets a fresh copy.
  void factor_as(fact_t how) {
    const int first = firsts_[world_rank()];
    const std::int64_t begin = a_.starts[first], end = a_.starts[first + rows()];
    starts_.clear();
    for (int i = 0; i <= rows(); ++i) starts_.push_back(static_cast<int_t>(a_.starts[first + i] - begin));
    cols_.assign(a_.col.begin() + begin, a_.col.begin() + end);
    values_.assign(a_.view<T>().begin() + begin, a_.view<T>().begin() + end);
    own_.resize(rows());
    Api<T>::create(&matrix_, a_.rows, a_.rows, starts_.back(), rows(), first, reinterpret_cast<Scalar*>(values_.data()),
                   cols_.data(), starts_.data(), SLU_NR_loc, Api<T>::kind, SLU_GE);
    options_.Fact = how;
    drive(0);
  }

  void drive(int columns) {
    double error = 0;
    int info = 0;
    Api<T>::drive(&options_, &matrix_, &api_.scaling, reinterpret_cast<Scalar*>(own_.data()), rows(), columns, &grid_,
                  &api_.lu, &api_.solve, &error, &statistics_, &info);
    if (info != 0) throw std::runtime_error(fmt::format("SuperLU_DIST error {}", info));
  }

  const io::Csr& a_;
  Api<T> api_;
  std::vector<int> firsts_, sizes_;
  std::vector<int_t> starts_, cols_;
  std::vector<T> values_, own_;
  gridinfo_t grid_{};
  superlu_dist_options_t options_{};
  SuperLUStat_t statistics_{};
  SuperMatrix matrix_{};
};

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) { return sluice::bench::run_peer<sluice::bench::SuperLu>(argc, argv); }
