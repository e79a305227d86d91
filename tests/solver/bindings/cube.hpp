#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "sluice/sluice.hpp"

/// A matrix on a cube of points, whose rows sum to `shift`. So the solution for b = shift is all ones.
class Cube {
 public:
  explicit Cube(int side) : order_(side * side * side) {
    for (int i = 0; i < order_; ++i) add(i, i, 1);
    for (int i = 0; i < order_; ++i) {
      for (const int step : {1, side, side * side}) {
        if (i / step % side == 0) continue;
        couple(i, i - step, 1);
        couple(i - step, i, 0.5);
      }
    }
  }

  void analyze(sluice::Solver<double>& solver) const {
    solver.analyze(sluice::Pattern::triplets(order_, rows_, cols_), values_);
  }

  void start(sluice::Solver<double>& solver) const {
    analyze(solver);
    solver.factor(values_);
  }

  void refactor_and_solve(sluice::Solver<double>& solver, double shift) {
    std::fill_n(values_.begin(), order_, shift);
    solver.refactor(values_);
    std::vector<double> x(order_, shift);
    solver.solve(x, x);
    for (const double entry : x) ASSERT_NEAR(entry, 1, 1e-12);
  }

 private:
  void add(int i, int j, double value) {
    rows_.push_back(i);
    cols_.push_back(j);
    values_.push_back(value);
  }
  void couple(int i, int j, double weight) {
    add(i, j, -weight);
    add(i, i, weight);
  }

  int order_;
  std::vector<int> rows_, cols_;
  std::vector<double> values_;
};
