#include "sluice/io/matrix.hpp"

#include "arrays.hpp"

namespace sluice::io {

void serial_for(int count, const std::function<void(int)>& body) {
  for (int i = 0; i < count; ++i) body(i);
}

void Values::make_complex() {
  if (complex) return;
  std::vector<double> pairs(2 * values.size());
  for (std::size_t k = 0; k < values.size(); ++k) pairs[2 * k] = values[k];
  values = std::move(pairs);
  complex = true;
}

void Triplets::reserve(std::size_t entries) {
  reserve_huge_pages(row, entries);
  reserve_huge_pages(col, entries);
  reserve_huge_pages(values, entries * width());
}

Dense to_dense(const Triplets& matrix) {
  auto dense = with_shape_of<Dense>(matrix);
  const std::size_t rows = matrix.rows, width = matrix.width();
  dense.values.resize(rows * matrix.cols * width);
  for (std::size_t k = 0; k < matrix.values.size(); ++k) {
    double& sum = dense.values[(matrix.row[k / width] + rows * matrix.col[k / width]) * width + k % width];
    sum = sum == 0 ? matrix.values[k] : sum + matrix.values[k];  // Adding to zero would lose the sign of -0.
  }
  return dense;
}

}  // namespace sluice::io
