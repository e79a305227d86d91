// The body of a Matrix Market file passes through in blocks. While the pieces of one block are parsed, the next block
// is read and the entries of the one before are collected, so the text is never held whole.
#include "market.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "market_entries.hpp"
#include "market_tail.hpp"

namespace sluice::io {
namespace {

constexpr std::size_t piece_size = 64 << 10;
constexpr std::size_t smallest_block = 4 * piece_size;
constexpr std::size_t largest_block = 128 * piece_size;

struct Block {
  std::vector<char> buffer;
  std::string_view text;
  std::vector<MarketPiece> pieces;
  std::exception_ptr failure;  ///< Of reading it.
  std::int64_t lines_before_failure = 0;

  void read(Lines& lines, std::size_t size) noexcept {
    try {
      std::string_view rest = text = lines.next_block(buffer, size);
      pieces.resize((rest.size() + piece_size - 1) / piece_size);
      for (MarketPiece& piece : pieces) {
        piece.text = rest.size() <= piece_size ? rest : rest.substr(0, rest.find('\n', piece_size) + 1);
        rest.remove_prefix(piece.text.size());
      }
    } catch (...) {
      failure = std::current_exception();
      lines_before_failure = std::count(buffer.data(), buffer.data() + std::min(size, buffer.size()), '\n');
    }
  }
};

template <class T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

class BodyReader {
 public:
  BodyReader(Lines& lines, const MarketHeader& header)
      : lines_(lines), header_(header), size_line_(lines.number()), line_(lines.number()) {
    stored_.rows = header.rows;
    stored_.cols = header.cols;
    stored_.complex = header.field == Field::complex;
  }

  /// The entries as the file has them.
  Triplets read(const ParallelFor& parallel_for) {
    std::array<Block, 3> blocks;
    blocks[0].read(lines_, smallest_block);
    for (int round = 0;; ++round) {
      Block& current = blocks[round % 3];
      Block& next = blocks[(round + 1) % 3];
      const Block& previous = blocks[(round + 2) % 3];
      rethrow(current.failure, line_ + current.lines_before_failure + 1);
      if (current.pieces.empty()) return finish(previous);
      parallel_for(2 + static_cast<int>(current.pieces.size()), [&](int job) {
        if (job == 0) return next.read(lines_, block_size());
        if (job == 1) return collect(previous);
        current.pieces[job - 2].parse(header_);
      });
      for (MarketPiece& piece : current.pieces) {
        const char* const tail = tail_in(piece);
        if (tail != nullptr) piece.failure = nullptr;
        check(piece);
        if (tail == nullptr) continue;
        read_tail(tail, current, next);
        current.pieces.resize(&piece - current.pieces.data() + 1);
        return finish(current);
      }
      make_room();
    }
  }

  /// After `read`: the right-hand side that followed the entries, if one did.
  std::optional<Contents> take_appended() { return std::move(appended_); }

 private:
  /// The line at which the piece failed, if that is after the last entry and starts a vector. Otherwise null.
  const char* tail_in(const MarketPiece& piece) const {
    if (!piece.failure || count_ + piece.entries.entries() != header_.entries) return nullptr;
    std::string_view rest = piece.text;
    for (std::int64_t line = 1; line < piece.lines; ++line) rest.remove_prefix(rest.find('\n') + 1);
    return starts_appended_vector(rest.substr(0, rest.find('\n')), header_) ? rest.data() : nullptr;
  }

  /// Its text is the rest of the current block, the next block, which has been read, and what is left of the file.
  void read_tail(const char* start, const Block& current, const Block& next) {
    rethrow(next.failure, line_);
    std::array<std::string_view, 2> ahead = {std::string_view(start, current.text.end()), next.text};
    std::vector<char> buffer;
    const auto source = [&](char* to, std::size_t room) {
      if (ahead[0].empty())
        ahead[0] = ahead[1].empty() ? lines_.next_block(buffer, smallest_block) : std::exchange(ahead[1], {});
      const std::size_t size = ahead[0].copy(to, room);
      ahead[0].remove_prefix(size);
      return size;
    };
    Lines tail({lines_.name(), source}, line_ - 1);
    try {
      appended_ = read_appended_vector(tail, header_);
    } catch (const Malformed& fault) {
      throw ReadError(tail.place(), fault.cause);
    }
  }

  /// Small beside the entries seen so far, so that the buffers add little to the memory of the result.
  std::size_t block_size() const { return std::clamp<std::size_t>(count_, smallest_block, largest_block); }

  void rethrow(const std::exception_ptr& failure, std::int64_t line) const {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const Malformed& fault) {
      throw ReadError(lines_.place(line), fault.cause);
    }
  }

  /// Reports the first fault of a piece, now that the lines and entries before it are known.
  void check(MarketPiece& piece) {
    if (count_ + piece.entries.entries() > header_.entries) {
      piece.parse(header_, header_.entries - count_ + 1);
      throw ReadError(lines_.place(line_ + piece.lines),
                      fmt::format("too many entries: line {} declares {}, and here is one more; correct the size line",
                                  size_line_, header_.entries));
    }
    rethrow(piece.failure, line_ + piece.lines);
    if (piece.triangles.upper > 0) triangles_.note(0, 1, line_ + piece.triangles.upper);
    if (piece.triangles.lower > 0) triangles_.note(1, 0, line_ + piece.triangles.lower);
    if (triangles_.both()) {
      throw ReadError(lines_.place(triangles_.last()), triangles_.complaint(header_.symmetry));
    }
    count_ += piece.entries.entries();
    line_ += piece.lines;
  }

  /// The header's count is believed only as far as the file's size, or the entries seen so far, bear it out.
  void make_room() {
    if (count_ <= room_) return;
    constexpr int typical_line = 12;
    room_ = std::min(header_.entries, std::max(8 * count_, lines_.known_size() / typical_line));
    if (header_.array) return stored_.values.reserve(room_ * stored_.width());
    stored_.reserve(header_.symmetry == Symmetry::general ? room_ : 2 * room_);
  }

  /// Allocates nothing, after `make_room`.
  void collect(const Block& block) {
    for (const MarketPiece& piece : block.pieces) {
      append(stored_.row, piece.entries.row);
      append(stored_.col, piece.entries.col);
      append(stored_.values, piece.entries.values);
    }
  }

  Triplets finish(const Block& last) {
    if (count_ < header_.entries) {
      throw ReadError(lines_.place(line_),
                      fmt::format("too few entries: the file ends after {} of the {} that line {} declares; it may be "
                                  "truncated",
                                  count_, header_.entries, size_line_));
    }
    collect(last);
    return std::move(stored_);
  }

  Lines& lines_;
  const MarketHeader& header_;
  const std::int64_t size_line_;
  std::int64_t line_;       ///< The last that was checked.
  std::int64_t count_ = 0;  ///< The entries up to there.
  std::int64_t room_ = 0;
  Triangles triangles_;
  Triplets stored_;
  std::optional<Contents> appended_;
};

/// Gives the values of an array their indices, and leaves out its zeros.
Triplets index_array(const Triplets& array, Symmetry symmetry) {
  const auto is_plain_zero = [](double x) { return x == 0 && !std::signbit(x); };
  Triplets matrix;
  matrix.rows = array.rows;
  matrix.cols = array.cols;
  matrix.complex = array.complex;
  std::int64_t k = 0;
  for (Index j = 0; k < array.entries(); ++j) {
    const Index first = symmetry == Symmetry::general ? 0 : j + (symmetry == Symmetry::skew ? 1 : 0);
    for (Index i = first; i < array.rows; ++i) {
      const std::complex<double> value = array.value(k++);
      if (i == j) check_diagonal(symmetry, i, value);
      if (!is_plain_zero(value.real()) || !is_plain_zero(value.imag())) matrix.add(i, j, value);
    }
  }
  return matrix;
}

}  // namespace

MatrixFile read_market(Lines& lines, const ParallelFor& parallel_for) {
  const MarketHeader header = read_market_header(lines);
  MatrixFile file;
  file.name = lines.name();
  file.size_place = lines.place();
  file.notes = header.notes;
  BodyReader body(lines, header);
  file.matrix = body.read(parallel_for);
  file.right_hand_sides = body.take_appended();
  if (header.array) file.matrix = index_array(file.matrix, header.symmetry);
  complete(file, "Matrix Market", header.field, header.symmetry);
  return file;
}

}  // namespace sluice::io
