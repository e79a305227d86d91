// L D L' of a panel: with each of the CPU's instruction sets, in the emulator, and on a GPU if there is one.
#include <numeric>

#include "cpu/routines.hpp"
#include "kernels/bench.hpp"

namespace sluice::kernels::test {
namespace {

using Wide = std::complex<double>;

enum class Kind { definite, planned_pairs, zero_diagonal, with_rejects };

/// A panel with NaNs above its diagonal, and what factoring it has left.
template <class T>
struct Trial {
  const PivotRule<Real<T>> rule;
  const Kind kind;
  Dense<T> given;
  Dense<T> a = given;
  std::vector<std::uint8_t> flags = std::vector<std::uint8_t>(a.cols);
  std::vector<Index> numbers = std::vector<Index>(PivotRecord<Index>::size(a.cols));

  Trial(Kind of_kind, Symmetry symmetry, Index rows, Index cols, std::mt19937& random)
      : rule{0.1F, of_kind == Kind::definite ? 16.0F : 0.0F, symmetry}, kind(of_kind), given(rows, cols, random) {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i)
        given(i, j) = i < j ? T(NAN) : given(i, j) / Real<T>(kind == Kind::zero_diagonal ? 1 : cols);
      given(j, j) = kind == Kind::zero_diagonal ? 0 : 2;
    }
    for (Index j = 1; kind == Kind::planned_pairs && j + 1 < cols; j += 3) {
      flags[j] = 1;
      given(j, j) = given(j + 1, j + 1) = 0;
      given(j + 1, j) += 2;
    }
    for (Index j = 0; kind == Kind::with_rejects && j < cols; j += 29) given(rows - 1 - j % 3, j) = 1000;
    if (kind == Kind::definite) {  // a multiplier of 100, which takes little from the diagonal
      for (Index i = 0; i < rows; ++i) given(i, 0) = i == 0 ? 1e-6F : i == 1 || i == rows - 1 ? 1e-4F : 0.0F;
    }
    a = given;
  }

  PlannedPairs planned(const std::uint8_t* at) const {
    return kind == Kind::planned_pairs ? PlannedPairs{at, 0, a.cols} : PlannedPairs{};
  }
  PivotRecord<Index> record() { return {numbers.data(), a.cols}; }

  /// Expects P A P' = L D L' plus the Schur complement, in the panel's columns.
  void check() {
    const Index found = record().eliminated();
    const BlockDiagonal<T> d{a.view().block(0, 0, found, found), rule.symmetry};
    const auto origin = [&](Index i) { return i < a.cols ? record().column_order()[i] : i; };
    const auto l = [&](Index i, Index k) { return i > k ? Wide(a(i, k)) : i == k ? 1.0 : 0.0; };
    Index wrong = 0;
    for (Index j = 0; j < a.cols; ++j) {
      wrong += (record().pairs()[j] != 0) != d.opens_pair(j) ? 1 : 0;
      wrong += kind < Kind::zero_diagonal && (origin(j) != j || record().pairs()[j] != flags[j]) ? 1 : 0;
      for (Index i = j; i < a.rows; ++i) {
        Wide sum = j < found ? Wide() : Wide(a(i, j));
        double size = std::abs(sum);
        const auto add = [&](Index k, T pivot, Index other) {
          const Wide term = l(i, k) * Wide(pivot) * mirror_of(l(j, other), rule.symmetry);
          sum += term;
          size += std::abs(term);
        };
        for (Index k = 0; k < std::min(found, j + 2); ++k) {
          add(k, a(k, k), k);
          if (d.partner(k) != k) add(d.partner(k), d.coupling(d.partner(k), k), k);
        }
        const T entry = origin(i) >= origin(j) ? given(origin(i), origin(j))
                                               : mirror_of(given(origin(j), origin(i)), rule.symmetry);
        wrong += std::abs(sum - Wide(entry)) <= 30 * std::numeric_limits<Real<T>>::epsilon() * size ? 0 : 1;
        wrong += j < found && i > j && kind != Kind::definite &&
                         magnitude(a(i, j)) > (is_complex<T> ? 2 : 1.001) / rule.threshold
                     ? 1
                     : 0;
      }
    }
    EXPECT_EQ(wrong, 0);
    if (kind != Kind::zero_diagonal || a.rows == a.cols) {
      EXPECT_EQ(found, kind == Kind::with_rejects ? a.cols - (a.cols + 28) / 29 : a.cols);
    }
  }
};

template <class T, class Factor>
void try_panels(Symmetry symmetry, std::mt19937& random, Factor factor) {
  for (const Kind kind : {Kind::definite, Kind::planned_pairs, Kind::zero_diagonal, Kind::with_rejects}) {
    for (const auto& [rows, cols] : {std::pair(2, 2), {9, 5}, {70, 70}, {170, 33}, {110, 99}}) {
      if (kind == Kind::with_rejects && rows == cols) continue;
      SCOPED_TRACE(testing::Message() << "kind " << static_cast<int>(kind) << ", " << rows << " x " << cols);
      Trial<T> trial(kind, symmetry, rows, cols, random);
      factor(trial);
      trial.check();
    }
  }
}

template <class T>
void on_cpu(Symmetry symmetry) {
  std::mt19937 random(1);
  for (const cpu::Routines<T>& routines : cpu::supported_routines<T>()) {
    SCOPED_TRACE(routines.instruction_set);
    try_panels<T>(symmetry, random, [&](Trial<T>& t) {
      std::vector<T> scratch(t.a.rows * cpu::symmetric_scratch_columns);
      routines.factor_symmetric_panel(t.a.view(), t.planned(t.flags.data()), t.rule, t.record(), scratch.data());
    });
  }
}

/// As a large front does, it speculates first, and searches if that fails.
template <class T>
void on_device(Hardware hardware, Symmetry symmetry, bool speculates) {
  Bench<T> bench(hardware);
  try_panels<T>(symmetry, bench.random, [&](Trial<T>& t) {
    const std::vector<std::uint8_t> on_host = t.flags;
    std::vector<Index> failed{1};
    if (speculates) {
      bench.run(
          [&](auto& kernels, T* a, std::uint8_t* flags, Index* flag) {
            kernels.speculate_symmetric_panel(at(a, t.a), t.planned(flags), t.planned(on_host.data()), t.rule, flag);
          },
          t.a.values, t.flags, failed);
      EXPECT_EQ(failed[0], t.kind < Kind::zero_diagonal ? 0 : 1);
    }
    if (failed[0] == 0) {
      t.record().eliminated() = t.a.cols;
      std::iota(t.record().column_order(), t.record().column_order() + t.a.cols, 0);
      std::ranges::copy(t.flags, t.record().pairs());
      return;
    }
    t.a = t.given;
    bench.run(
        [&](auto& kernels, T* a, std::uint8_t* flags, Index* numbers) {
          kernels.factor_symmetric_panel(at(a, t.a), t.planned(flags), t.rule, {numbers, t.a.cols});
        },
        t.a.values, t.flags, t.numbers);
  });
}

class SymmetricPanels : public emulator::HardwareTest {};

TEST_P(SymmetricPanels, AreFactored) {
  if (GetParam() == Hardware::cpu) {
    on_cpu<float>(Symmetry::hermitian);
    on_cpu<double>(Symmetry::hermitian);
    on_cpu<std::complex<float>>(Symmetry::symmetric);
    on_cpu<std::complex<double>>(Symmetry::hermitian);
    return;
  }
  on_device<double>(GetParam(), Symmetry::hermitian, true);
  on_device<std::complex<float>>(GetParam(), Symmetry::symmetric, true);
  on_device<std::complex<double>>(GetParam(), Symmetry::hermitian, false);
}

INSTANTIATE_TEST_SUITE_P(On, SymmetricPanels, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::kernels::test
