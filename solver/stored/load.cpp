// No number of the file is used as a size or an index before it has been tested. The checksums show only that the file
// is as it was written, not that sluice wrote it.
#include <fmt/core.h>

#include "api/guarded.hpp"
#include "core/loops.hpp"
#include "stored/format.hpp"
#include "stored/sections.hpp"

namespace sluice::stored {
namespace {

struct About {
  StoredMatrixType type;
  bool single_factors;
  Form form;
  Symmetry symmetry;
  bool rounded;
};

About read_about(SectionReader& in) {
  const Array<std::int64_t> numbers = in.numbers<std::int64_t>(nullptr, "about", 7);
  const auto [order, parts, bytes, factor_bytes] = std::tie(numbers[0], numbers[1], numbers[2], numbers[3]);
  const auto form = static_cast<FormCode>(numbers[4]);
  const auto shape = static_cast<ShapeCode>(numbers[5]);
  in.require(order >= 0 && order < std::numeric_limits<Index>::max(), "has an order out of range");
  in.require((parts == 1 || parts == 2) && (bytes == 4 || bytes == 8) && (factor_bytes == 4 || factor_bytes == bytes),
             "has an unknown kind of number");
  in.require(numbers[6] == 1 ? bytes == 8 : numbers[6] == 0 && factor_bytes == bytes, "has an unknown precision");
  in.require(form == FormCode::lu ? shape == ShapeCode::lu
                                  : (form == FormCode::cholesky || form == FormCode::ldl) &&
                                        (shape == ShapeCode::hermitian || (shape == ShapeCode::complex_symmetric &&
                                                                           form == FormCode::ldl && parts == 2)),
             "has an unknown form");
  return {{order, parts == 2, bytes == 4},
          factor_bytes == 4,
          form == FormCode::lu    ? Form::lu
          : form == FormCode::ldl ? Form::ldl
                                  : Form::cholesky,
          shape == ShapeCode::lu          ? Symmetry::general
          : shape == ShapeCode::hermitian ? Symmetry::hermitian
                                          : Symmetry::symmetric,
          numbers[6] == 1};
}

std::string name_of(bool complex, bool single) {
  return fmt::format("{} numbers in {} precision", complex ? "complex" : "real", single ? "single" : "double");
}

template <class T>
bool is_finite_number(T value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

template <class T>
class Loader {
 public:
  Loader(runtime::Runtime& rt, const Source& source)
      : rt_(rt), in_(source), about_(read_about(in_)), order_(static_cast<Index>(about_.type.order)) {}

  Loaded<T> run() {
    constexpr bool single = sizeof(Real<T>) == sizeof(float);
    if (about_.type.single != single || (about_.type.complex && !is_complex<T>)) {
      in_.refuse(fmt::format("it holds {}, and the solver is for {}", name_of(about_.type.complex, about_.type.single),
                             name_of(is_complex<T>, single)));
    }
    Loaded<T> loaded{read_pattern(), {}, {std::make_shared<Supernodes<T>>(), about_.form}};
    loaded.values = read_values("values", loaded.pattern.entries());
    const Array<Index> pins = integers<Index>("pins", none, 0, order_ - 1);
    in_.require(pins.size() % 2 == 0 && std::ssize(pins) / 2 <= order_, "has a wrong length");
    for (std::size_t k = 0; const T value : read_values("pinvals", std::ssize(pins) / 2)) {
      loaded.factored.pins.push_back({pins[k], pins[k + 1], value});
      k += 2;
    }
    Supernodes<T>& factors = *loaded.factored.factors;
    factors.symmetry = about_.symmetry;
    factors.rounded = about_.rounded;
    read_numbering(factors);
    read_nodes(factors);
    if (about_.type.complex) {
      if constexpr (is_complex<T>)
        about_.single_factors ? read_factors<std::complex<float>>(factors) : read_factors<T>(factors);
    } else {
      about_.single_factors ? read_factors<float>(factors) : read_factors<Real<T>>(factors);
    }
    in_.finish();
    return loaded;
  }

 private:
  template <class Integer>
  Array<Integer> integers(const char* name, Offset size, Offset least, Offset most) {
    const Array<std::int64_t> wide = in_.numbers<std::int64_t>(&rt_, name, size);
    Array<Integer> list(wide.size());
    const Offset misfit = first_where(rt_, std::ssize(wide), [&](Offset k) {
      list[k] = static_cast<Integer>(wide[k]);
      return wide[k] < least || wide[k] > most;
    });
    in_.require(misfit == none, "has a number out of range");
    return list;
  }

  Array<T> read_values(const char* name, Offset size) {
    Array<T> values;
    if (about_.type.complex == is_complex<T>) {
      values = in_.numbers<T>(&rt_, name, size);
    } else {
      append(values, in_.numbers<Real<T>>(&rt_, name, size));
    }
    in_.require(first_where(rt_, size, [&](Offset k) { return !is_finite_number(values[k]); }) == none,
                "has a value that is not finite");
    return values;
  }

  SparseRows read_pattern() {
    SparseRows pattern{integers<Offset>("starts", order_ + Offset{1}, 0, square(order_)), {}};
    in_.require(pattern.starts[0] == 0 && std::ranges::is_sorted(pattern.starts), "does not ascend from 0");
    pattern.cols = integers<Index>("columns", pattern.entries(), 0, order_ - 1);
    const auto is_unsorted = [&](Index i) {
      return std::ranges::adjacent_find(pattern.row(i), std::greater_equal<>()) != pattern.row(i).end();
    };
    in_.require(first_where(rt_, order_, is_unsorted) == none, "has a row that does not ascend");
    return pattern;
  }

  Array<Index> read_permutation(const char* name) {
    Array<Index> permutation = integers<Index>(name, order_, 0, order_ - 1);
    std::vector<bool> seen(order_);
    for (const Index i : permutation) {
      in_.require(!seen[i], "is no permutation");
      seen[i] = true;
    }
    return permutation;
  }

  void read_numbering(Supernodes<T>& factors) {
    constexpr int most = Scaling::largest_exponent;
    const bool symmetric = factors.is_symmetric();
    factors.row_order = read_permutation("roworder");
    factors.col_order = read_permutation("colorder");
    in_.require(!symmetric || factors.row_order == factors.col_order, "differs from that of the rows");
    factors.scaling.rows = integers<std::int16_t>("rowscale", order_, -most, most);
    factors.scaling.cols = integers<std::int16_t>("colscale", order_, -most, most);
    in_.require(!symmetric || factors.scaling.rows == factors.scaling.cols, "differs from that of the rows");
    const Array<Index>& starts = factors.block_starts = integers<Index>("blocks", none, 0, order_);
    in_.require(!starts.empty() && starts.front() == 0 && starts.back() == order_ &&
                    std::ranges::adjacent_find(starts, std::greater_equal<>()) == starts.end(),
                "does not ascend from 0 to the order");
    in_.require(!symmetric || starts.size() <= 2, "cuts a symmetric form");
  }

  void read_nodes(Supernodes<T>& factors) {
    const Array<Index> sizes = integers<Index>("nodes", none, 0, order_);
    in_.require(sizes.size() % 3 == 0, "has a wrong length");
    Array<Index> block_ends;  // of each node
    Offset rows = 0;
    Offset cols = 0;
    Index first = 0;
    for (std::size_t k = 0, block = 0; k < sizes.size(); first += factors.nodes.back().pivots, k += 3) {
      in_.require(first < order_, "has too many pivots");
      if (first == factors.block_starts[block + 1]) ++block;
      const Supernode<T> node{first, sizes[k], sizes[k + 1], sizes[k + 2], rows, cols};
      const Index room = block_ends.emplace_back(factors.block_starts[block + 1]) - first - node.pivots;
      in_.require(node.pivots > 0 && node.below <= room && node.beside <= (factors.is_symmetric() ? 0 : room),
                  "has a node that does not fit in its block");
      factors.nodes.push_back(node);
      rows += node.below;
      cols += node.beside;
    }
    in_.require(first == order_, "has too few pivots");

    const Array<Index> borders = integers<Index>("borders", rows + cols, 0, order_ - 1);
    Array<Offset> last_list(order_, none);  // that each place was seen in
    const Index* next = borders.data();
    for (Index s = 0; s < count(factors.nodes); ++s) {
      const auto take = [&](Index size, Offset list, Array<Index>& to) {
        for (const Index place : std::span(std::exchange(next, next + size), size)) {
          in_.require(place >= factors.nodes[s].end() && place < block_ends[s], "has a number out of range");
          in_.require(std::exchange(last_list[place], list) != list, "repeats a number");
          to.push_back(place);
        }
      };
      take(factors.nodes[s].below, 2 * Offset{s}, factors.rows);
      take(factors.nodes[s].beside, 2 * Offset{s} + 1, factors.cols);
    }
  }

  template <class Stored>
  void read_factors(Supernodes<T>& factors) {
    constexpr Offset piece_entries = 1 << 19;
    const bool symmetric = factors.is_symmetric();
    const Offset bytes = in_.enter("factors");
    std::vector<Index> first_nodes = {0};  // of the pieces that are read side by side
    std::vector<Offset> cuts = {0};
    Offset entries = 0;
    for (Index s = 0; s < count(factors.nodes); ++s) {
      entries += stored_entries(factors.nodes[s], symmetric);
      if (entries - cuts.back() < piece_entries && s + 1 < count(factors.nodes)) continue;
      first_nodes.push_back(s + 1);
      cuts.push_back(entries);
    }
    in_.require(entries == bytes / Offset{sizeof(Stored)}, "has a wrong length");
    for (Offset& cut : cuts) cut *= sizeof(Stored);
    factors.allocate(rt_);
    std::atomic<bool> sound = true;
    in_.read_pieces(&rt_, cuts, [&](Offset k, RangeReader& reader) {
      for (Index s = first_nodes[k]; s < first_nodes[k + 1]; ++s) {
        for_each_run(factors.nodes[s], symmetric, [&](std::span<T> run) { read_run<Stored>(reader, run); });
        if (!has_sound_pivots(factors.nodes[s], symmetric)) sound = false;
      }
    });
    in_.require(sound, "has a pivot that cannot be one");
  }

  template <class Stored>
  static void read_run(RangeReader& reader, std::span<T> run) {
    if constexpr (std::is_same_v<Stored, T>) {
      reader.read(std::as_writable_bytes(run));
    } else {
      std::array<Stored, 256> batch;
      for (std::size_t size = 0; (size = std::min(batch.size(), run.size())) > 0; run = run.subspan(size)) {
        reader.read(std::as_writable_bytes(std::span(batch).first(size)));
        for (std::size_t k = 0; k < size; ++k) run[k] = static_cast<T>(batch[k]);
      }
    }
  }

  /// Each is finite, and is not zero unless it is in a pair. Pairs do not overlap.
  static bool has_sound_pivots(const Supernode<T>& node, bool symmetric) {
    const kernels::BlockDiagonal<T> d{node.square(), Symmetry::symmetric};
    for (Index k = 0; k < node.pivots; ++k) {
      const bool opens = symmetric && d.opens_pair(k);
      const bool closes = symmetric && d.opens_pair(k - 1);
      if (!is_finite_number(d.square(k, k)) || (opens && (closes || !is_finite_number(d.square(k, k + 1)))))
        return false;
      if (!opens && !closes && d.square(k, k) == T{}) return false;
    }
    return true;
  }

  runtime::Runtime& rt_;
  SectionReader in_;
  const About about_;
  const Index order_;
};

}  // namespace

template <class T>
Loaded<T> load(runtime::Runtime& rt, const Source& source) {
  return Loader<T>(rt, source).run();
}

#define SLUICE_INSTANTIATE(T) template Loaded<T> load(runtime::Runtime&, const Source&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

namespace {

StoredMatrixType type_in(const Source& source) {
  SectionReader in(source);
  return read_about(in).type;
}

}  // namespace
}  // namespace sluice::stored

sluice::StoredMatrixType sluice::stored_matrix_type(const std::string& path) {
  return guarded([&] { return stored::type_in(stored::file_source(path)); });
}

sluice::StoredMatrixType sluice::stored_matrix_type(std::span<const std::byte> bytes) {
  return guarded([&] { return stored::type_in(stored::memory_source(bytes)); });
}
