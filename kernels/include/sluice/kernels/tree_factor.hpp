// The factorization of a whole small tree in one launch, with its planned pivots.
//
// Each front is cut into tiles of at most 32 x 32, and a thread block takes one from its assembly to its factors. It
// waits only for the children and the tiles that it reads, so the fronts of all levels and sizes overlap.
#pragma once

#include "sluice/kernels/tile_kernels.hpp"

namespace sluice::kernels {

/// The rows of a front from `begin` to the next line's, and the same columns. No pair is split between lines.
struct TileLine {
  static constexpr Index most_rows = 32;

  Index begin;
  std::uint32_t pairs;  ///< Bit k is set if its k-th column is the first of a pair.
};

/// It is stored as the front of a batch is.
struct TiledFront {
  Offset factors;
  Offset contribution;
  Index storage;  ///< The array that holds its factors.
  Index pivots;
  Index order;
  Index first_line;  ///< After its lines comes one more, which begins at `order`.
  Index lines;
};

/// The rows and columns of a child's contribution block among which are all that go to one tile.
struct TileSource {
  Offset contribution;
  Offset first_map;
  Index border;
  Index last_line;  ///< The child's, which counts its finished tiles.
  Index tiles;      ///< All that the child has.
  std::int16_t first_row;
  std::int16_t rows;
  std::int16_t first_col;
  std::int16_t cols;
};

struct TileJob {
  Index front;
  std::int16_t row;  ///< The numbers of its lines in the front.
  std::int16_t col;
  Index first_entry;
  Index entries;
  Index first_source;
  Index sources;
};

/// How many tiles are finished in the row and in the column of a line. The last line of a front counts all of them.
struct LineProgress {
  Index row;
  Index col;
};

template <class T>
struct TiledTree {
  const TiledFront* fronts;
  const TileLine* lines;
  Index line_count;
  const TileJob* jobs;  ///< Each comes after all that it waits for.
  Index job_count;
  const TileSource* sources;
  const Entry* entries;  ///< Tile after tile.
  const T* values;
  const Index* row_maps;
  const Index* col_maps;
  T* contributions;
  LineProgress* progress;  ///< Scratch, with one for each line.
};

}  // namespace sluice::kernels
