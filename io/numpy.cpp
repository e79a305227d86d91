#include "numpy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lines.hpp"
#include "numbers.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

/// The header is the text of a Python dictionary: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }.
class NpyFile {
 public:
  explicit NpyFile(std::string_view bytes) {
    if (!bytes.starts_with(npy_mark) || bytes.size() < npy_mark.size() + 2)
      throw Malformed{"a NumPy header is damaged"};
    const std::size_t length_bytes = bytes[npy_mark.size()] == 1 ? 2 : 4;  // by the version
    bytes.remove_prefix(npy_mark.size() + 2);
    const Numbers length(bytes, {NumberType::Kind::unsigned_integer, length_bytes}, 1);
    if (length.value(0).real() > static_cast<double>(bytes.size())) throw Malformed{"a NumPy header is truncated"};
    header_ = bytes.substr(0, static_cast<std::size_t>(length.value(0).real()));
    data_ = bytes.substr(header_.size());
  }

  std::string_view data() const { return data_; }
  bool is_by_rows() const { return between("'fortran_order'", ':', ',').find("True") == npos; }

  std::vector<std::int64_t> shape() const {
    std::string list(between("'shape'", '(', ')'));
    std::ranges::replace_if(
        list, [](char c) { return c == ',' || c == 'L'; }, ' ');  // Python 2 wrote 3L.
    std::vector<std::int64_t> sizes;
    Words words(list);
    for (auto word = words.next(); !word.empty(); word = words.next()) {
      sizes.push_back(parse_whole(word, "size of an array", 0, most_entries));
    }
    return sizes;
  }

  Numbers numbers() const {
    double count = 1;
    for (const std::int64_t size : shape()) count = std::min(count * static_cast<double>(size), 1e18);
    std::string_view rest = data_;
    return {rest, type(), static_cast<std::int64_t>(count)};
  }

 private:
  std::string_view between(std::string_view key, char open, char close) const {
    const std::size_t at = header_.find(key);
    const std::size_t begin = at == npos ? npos : header_.find(open, at + key.size());
    const std::size_t end = begin == npos ? npos : header_.find(close, begin + 1);
    if (end == npos) throw Malformed{fmt::format("a NumPy header has no {}", key)};
    return header_.substr(begin + 1, end - begin - 1);
  }

  NumberType type() const {
    using enum NumberType::Kind;
    static constexpr std::array<std::pair<std::string_view, NumberType>, 13> known = {{{"f8", {real, 8}},
                                                                                       {"f4", {real, 4}},
                                                                                       {"c16", {complex, 16}},
                                                                                       {"c8", {complex, 8}},
                                                                                       {"i8", {signed_integer, 8}},
                                                                                       {"i4", {signed_integer, 4}},
                                                                                       {"i2", {signed_integer, 2}},
                                                                                       {"i1", {signed_integer, 1}},
                                                                                       {"u8", {unsigned_integer, 8}},
                                                                                       {"u4", {unsigned_integer, 4}},
                                                                                       {"u2", {unsigned_integer, 2}},
                                                                                       {"u1", {unsigned_integer, 1}},
                                                                                       {"b1", {unsigned_integer, 1}}}};
    const std::string_view name = between("'descr'", '\'', '\'');
    for (const auto& [code, type] : known) {
      if (!name.empty() && name.substr(1) == code) return {type.kind, type.bytes, name.front() == '>'};
    }
    throw Malformed{
        name.ends_with('O')
            ? "this NumPy array holds a pickled object; save a sparse matrix with scipy.sparse.save_npz"
            : fmt::format("NumPy's type {} cannot be read; save it as float64 or complex128", quoted(name))};
  }

  std::string_view header_, data_;
};

/// A sparse matrix in one of SciPy's layouts.
class Npz {
 public:
  explicit Npz(const NpzParts& parts) : parts_(parts), values_(part("data").numbers()) {
    const Numbers shape = part("shape").numbers();
    if (shape.size() != 2) throw Malformed{"the sparse array does not have two dimensions"};
    rows_ = shape.whole(0, "number of rows", 0, largest_order);
    cols_ = shape.whole(1, "number of columns", 0, largest_order);
  }

  Triplets matrix() const {
    std::string layout(part("format").data());
    std::erase(layout, '\0');  // It may be in UTF-32.
    if (layout == "coo") return from_coordinates();
    if (layout == "dia") return from_diagonals();
    if (layout == "bsr") return from_blocks();
    if (layout != "csr" && layout != "csc") throw Malformed{"SciPy's format " + quoted(layout) + " cannot be read"};
    return from_compressed(rows_, cols_, layout == "csr", part("indptr").numbers(), part("indices").numbers(), values_);
  }

 private:
  NpyFile part(const std::string& name) const {
    if (parts_.contains(name)) return NpyFile(parts_.at(name));
    throw Malformed{fmt::format("the archive has no {}.npy; save the matrix with scipy.sparse.save_npz", name)};
  }

  /// The sizes of the values, which SciPy keeps row after row.
  std::vector<std::int64_t> shape_of_values(std::size_t dimensions) const {
    std::vector<std::int64_t> shape = part("data").shape();
    if (shape.size() != dimensions || !part("data").is_by_rows()) {
      throw Malformed{"the values are not laid out as the format has them; save the matrix as CSR"};
    }
    return shape;
  }

  Triplets from_coordinates() const {
    Triplets matrix = empty_matrix(rows_, cols_, values_);
    const Numbers rows = part("row").numbers(), cols = part("col").numbers();
    for (std::int64_t k = 0; k < values_.size(); ++k) {
      matrix.add(static_cast<Index>(rows.whole(k, "row index", 0, rows_ - 1)),
                 static_cast<Index>(cols.whole(k, "column index", 0, cols_ - 1)), values_.value(k));
    }
    return matrix;
  }

  /// Value j of a diagonal lies in column j. Those outside the matrix, and zeros, are padding.
  Triplets from_diagonals() const {
    Triplets matrix = empty_matrix(rows_, cols_, values_);
    const Numbers offsets = part("offsets").numbers();
    const std::int64_t length = shape_of_values(2)[1];
    for (std::int64_t d = 0; d < offsets.size(); ++d) {
      const std::int64_t offset = offsets.whole(d, "offset", -most_entries, most_entries);
      for (std::int64_t j = std::max<std::int64_t>(offset, 0); j < std::min({length, cols_, rows_ + offset}); ++j) {
        const std::complex<double> value = values_.value(d * length + j);
        if (value != 0.0) matrix.add(static_cast<Index>(j - offset), static_cast<Index>(j), value);
      }
    }
    return matrix;
  }

  Triplets from_blocks() const {
    Triplets matrix = empty_matrix(rows_, cols_, values_);
    const Numbers starts = part("indptr").numbers(), indices = part("indices").numbers();
    const std::vector<std::int64_t> shape = shape_of_values(3);
    const std::int64_t height = shape[1], width = shape[2];
    if (height == 0 || width == 0 || rows_ % height != 0) throw Malformed{"the blocks do not fit the matrix"};
    std::int64_t block = 0, k = 0;
    for (std::int64_t top = 0; top < rows_; top += height) {
      for (const std::int64_t end = starts.whole(top / height + 1, "start", block, shape[0]); block < end; ++block) {
        const std::int64_t left = width * indices.whole(block, "index of a block", 0, cols_ / width - 1);
        for (std::int64_t e = 0; e < height * width; ++e) {
          matrix.add(static_cast<Index>(top + e / width), static_cast<Index>(left + e % width), values_.value(k++));
        }
      }
    }
    return matrix;
  }

  const NpzParts& parts_;
  Numbers values_;
  std::int64_t rows_ = 0, cols_ = 0;
};

}  // namespace

MatrixFile read_npy(std::string_view bytes, const std::string& name) {
  const NpyFile file(bytes);
  const Numbers values = file.numbers();
  std::vector<std::int64_t> shape = file.shape();
  if (shape.size() > 2) throw Malformed{fmt::format("the array has {} dimensions, and a matrix has two", shape.size())};
  shape.resize(2, 1);
  return {contents_of(from_dense(shape[0], shape[1], file.is_by_rows(), values), name, "NumPy")};
}

bool is_npz_part(std::string_view stem) {
  constexpr std::array names = {"format", "shape", "data",   "indices", "indptr",
                                "row",    "col",   "coords", "offsets", "_is_array"};
  return std::ranges::find(names, stem) != names.end();
}

MatrixFile read_npz(const NpzParts& parts, const std::string& name) {
  if (parts.size() == 1) return read_npy(parts.begin()->second, name);
  return {contents_of(Npz(parts).matrix(), name, "SciPy sparse")};
}

}  // namespace sluice::io
