// Model problems of any size, named FAMILY:SIDE, such as "cd3d:50". The same name always gives the same matrix.
#pragma once

#include <span>
#include <string_view>

#include "sluice/io/matrix.hpp"

namespace sluice::matrices {

struct Family {
  std::string_view name;
  std::string_view description;
  int dimensions;        ///< Of its grid, which has SIDE points along each.
  int unknowns_a_point;  ///< Rounded up.
  int entries_a_point;   ///< Rounded up.
  bool complex;
  void (*fill)(io::Index side, io::Triplets& matrix);
};

std::span<const Family> families();

/// Whether `name` starts with the name of a family and a colon.
bool is_model_problem(std::string_view name);

/// About how many entries the problem has, and never fewer. Throws as `generate` does.
std::int64_t entries_bound(std::string_view name);

/// Throws `std::invalid_argument` for an unknown family, or a side that is below 2 or gives too large an order.
io::Triplets generate(std::string_view name);

}  // namespace sluice::matrices
