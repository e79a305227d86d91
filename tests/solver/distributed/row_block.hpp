// What one rank brings of a system.
#pragma once

#include "solver/api/systems.hpp"

namespace sluice::trial {

/// The rows from `begin` to `end`. Their entries keep the matrix's order, duplicates included.
struct RowBlock {
  int begin;
  int end;
  std::vector<int> starts{0};
  std::vector<int> cols{};
  Vector values{};

  RowBlock(const Matrix& a, int first, int last) : begin(first), end(last) {
    std::vector<std::vector<std::size_t>> rows(end - begin);
    for (std::size_t e = 0; e < a.values.size(); ++e) {
      if (a.rows[e] >= begin && a.rows[e] < end) rows[a.rows[e] - begin].push_back(e);
    }
    for (const std::vector<std::size_t>& row : rows) {
      for (const std::size_t e : row) {
        cols.push_back(a.cols[e]);
        values.push_back(a.values[e]);
      }
      starts.push_back(static_cast<int>(cols.size()));
    }
  }

  Vector of(const Vector& whole, int order) const {
    Vector part;
    for (auto column = whole.begin(); column < whole.end(); column += order)
      part.insert(part.end(), column + begin, column + end);
    return part;
  }
};

}  // namespace sluice::trial
