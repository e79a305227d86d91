#include "sluice/matrices/generate.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <random>
#include <stdexcept>
#include <string>

namespace sluice::matrices {
namespace {

using io::Index;
using io::Triplets;

/// The standard fixes this engine's output but not that of its distributions, so those are made here.
class Random {
 public:
  Index below(Index limit) { return static_cast<Index>(engine_() % limit); }
  double fraction() { return std::ldexp(static_cast<double>(engine_() >> 11), -53); }

 private:
  std::mt19937_64 engine_{2024};
};

/// A square or cube of points, numbered along axis 0 first.
struct Grid {
  Index side;
  int dimensions;

  Index step(int axis) const { return axis == 0 ? 1 : side * step(axis - 1); }
  Index points() const { return step(dimensions); }
  Index coordinate(Index point, int axis) const { return point / step(axis) % side; }
};

/// Appends to the diagonal the central differences of -laplacian + shift + convection by a wind that turns.
void append_convection_diffusion(Triplets& a, Grid grid, std::complex<double> shift, double wind) {
  std::array<std::vector<double>, 3> winds;  // Along each axis, by the coordinate on the next one.
  for (int axis = 0; axis < grid.dimensions; ++axis) {
    for (Index x = 0; x < grid.side; ++x) winds[axis].push_back(wind * std::cos(3.0 * x / grid.side + axis));
  }
  for (Index point = 0; point < grid.points(); ++point) {
    const Index i = a.rows++;
    a.add(i, i, 2.0 * grid.dimensions + shift);
    for (int axis = 0; axis < grid.dimensions; ++axis) {
      const Index x = grid.coordinate(point, axis);
      const double drift = winds[axis][grid.coordinate(point, (axis + 1) % grid.dimensions)];
      if (x > 0) a.add(i, i - grid.step(axis), -1 - drift);
      if (x < grid.side - 1) a.add(i, i + grid.step(axis), -1 + drift);
    }
  }
}

void add_both_ways(Triplets& a, Index i, Index j, double value) {
  a.add(i, j, value);
  a.add(j, i, value);
}

void fill_cd2d(Index side, Triplets& a) { append_convection_diffusion(a, {side, 2}, 0, 0.4); }
void fill_cd3d(Index side, Triplets& a) { append_convection_diffusion(a, {side, 3}, 0, 0.4); }
void fill_helm3d(Index side, Triplets& a) { append_convection_diffusion(a, {side, 3}, {-0.39, -0.02}, 0.01); }

void fill_elas3d(Index side, Triplets& a) {
  const Grid grid{side, 3}, neighbourhood{3, 3};
  Random random;
  const auto add_block = [&](Index point, Index other) {
    for (Index i = 3 * point; i < 3 * point + 3; ++i) {
      for (Index j = 3 * other; j < 3 * other + 3; ++j) a.add(i, j, i == j ? 42 : -random.fraction());
    }
  };
  for (Index point = 0; point < grid.points(); ++point) {
    for (Index neighbour = 0; neighbour < neighbourhood.points(); ++neighbour) {
      Index other = 0;
      bool inside = true;
      for (int axis = 0; axis < 3; ++axis) {
        const Index x = grid.coordinate(point, axis) + neighbourhood.coordinate(neighbour, axis) - 1;
        inside = inside && x >= 0 && x < side;
        other += x * grid.step(axis);
      }
      if (inside) add_block(point, other);
    }
  }
  a.rows = 3 * grid.points();
}

/// Three blocks of velocities on the faces of the cells, then the pressures, which have no diagonal.
void fill_flow3d(Index side, Triplets& a) {
  const Grid grid{side, 3};
  const Index pressures = 3 * grid.points();
  for (int axis = 0; axis < 3; ++axis) {
    const Index velocities = a.rows;
    append_convection_diffusion(a, grid, 0, 0.4);
    for (Index cell = 0; cell < grid.points(); ++cell) {
      add_both_ways(a, pressures + cell, velocities + cell, 1);
      if (grid.coordinate(cell, axis) > 0) add_both_ways(a, pressures + cell, velocities + cell - grid.step(axis), -1);
    }
  }
  a.rows += grid.points();
}

/// A mesh of cells, each a random tree of resistors with some amplifiers, tied to its neighbours and to a supply rail.
void fill_circuit(Index side, Triplets& a) {
  constexpr Index cell_nodes = 32, rails = 4, cells_a_source = 7;
  const Grid mesh{side, 2};
  const Index nodes = mesh.points() * cell_nodes + rails;
  Random random;
  std::vector<double> to_ground(nodes, 1e-6);
  const auto conductance = [&] { return std::pow(10.0, -5 * random.fraction()); };
  const auto add_resistor = [&](Index i, Index j) {
    const double value = conductance();
    to_ground[i] += value;
    to_ground[j] += value;
    add_both_ways(a, i, j, -value);
  };
  for (Index cell = 0; cell < mesh.points(); ++cell) {
    const Index first = cell * cell_nodes, last = first + cell_nodes - 1;
    for (Index k = 1; k < cell_nodes; ++k) add_resistor(first + k, first + random.below(k));
    for (Index node = first; node + 2 <= last; node += 3) a.add(node, node + 3, 0.01 * conductance());
    if (mesh.coordinate(cell, 0) < side - 1) add_resistor(first + 5, first + cell_nodes + 9);
    if (mesh.coordinate(cell, 1) < side - 1) add_resistor(first + 17, first + side * cell_nodes + 23);
    add_resistor(first, nodes - 1 - cell % rails);
  }
  for (; a.rows < nodes; ++a.rows) a.add(a.rows, a.rows, to_ground[a.rows]);
  for (Index cell = 0; cell < mesh.points(); cell += cells_a_source) {
    add_both_ways(a, a.rows++, cell * cell_nodes + 30, 1);
  }
}

constexpr std::array<Family, 6> all_families = {{
    {"cd2d", "convection-diffusion on a square", 2, 1, 5, false, fill_cd2d},
    {"cd3d", "convection-diffusion on a cube", 3, 1, 7, false, fill_cd3d},
    {"helm3d", "a damped Helmholtz equation on a cube (complex)", 3, 1, 7, true, fill_helm3d},
    {"elas3d", "the pattern of elasticity: 3 unknowns a node, 27 neighbours", 3, 3, 243, false, fill_elas3d},
    {"flow3d", "the saddle point of a flow on a staggered grid", 3, 4, 33, false, fill_flow3d},
    {"circuit", "a circuit with supply rails and voltage sources", 2, 34, 112, false, fill_circuit},
}};

const Family* family_of(std::string_view name) {
  for (const Family& family : all_families) {
    if (name.starts_with(family.name) && name.substr(family.name.size()).starts_with(':')) return &family;
  }
  return nullptr;
}

struct Problem {
  const Family& family;
  Index side;

  std::int64_t entries_bound() const {
    return std::int64_t{Grid{side, family.dimensions}.points()} * family.entries_a_point;
  }
};

Problem parse(std::string_view name) {
  const Family* const family = family_of(name);
  if (family == nullptr) {
    std::string known;
    for (const Family& each : all_families) known.append(known.empty() ? "" : ", ").append(each.name);
    throw std::invalid_argument("'" + std::string(name) + "' is not FAMILY:SIDE with one of the families " + known);
  }
  const auto largest = static_cast<Index>(
      std::pow(static_cast<double>(io::largest_order) / family->unknowns_a_point, 1.0 / family->dimensions));
  Index side = 0;
  if (std::from_chars(name.begin() + family->name.size() + 1, name.end(), side).ptr != name.end() || side < 2 ||
      side > largest) {
    throw std::invalid_argument(std::string(name) + ": the side must be a whole number from 2 to " +
                                std::to_string(largest));
  }
  return {*family, side};
}

}  // namespace

std::span<const Family> families() { return all_families; }

bool is_model_problem(std::string_view name) { return family_of(name) != nullptr; }

std::int64_t entries_bound(std::string_view name) { return parse(name).entries_bound(); }

Triplets generate(std::string_view name) {
  const Problem problem = parse(name);
  Triplets matrix;
  matrix.complex = problem.family.complex;
  matrix.reserve(problem.entries_bound());
  problem.family.fill(problem.side, matrix);
  matrix.cols = matrix.rows;
  return matrix;
}

}  // namespace sluice::matrices
