#include "segments/segmented.hpp"

#include "core/loops.hpp"
#include "factor/determinant.hpp"
#include "factor/devices.hpp"
#include "sluice/kernels/arithmetic.hpp"

namespace sluice {
namespace {

template <class T>
class Segmented final : public Factorization<T> {
  struct Part : PlannedSegment<T> {
    Data<T> values{};
    Array<T> coupling{};
    Data<T> b{};  ///< Kept from solve to solve, like `x`.
    Data<T> x{};
  };

 public:
  Segmented(runtime::Runtime& rt, std::vector<PlannedSegment<T>> segments) : rt_(rt) {
    for (PlannedSegment<T>& segment : segments) {
      order_ += segment.segment->pattern.order();
      planned_flops_ += segment.planned_flops;
      parts_.push_back({std::move(segment)});
    }
  }

  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    const runtime::Acquired<T> all = runtime::acquire(values);
    const auto gather = [&](const Array<Offset>& sources, T* own) {
      for_each_index(rt_, std::ssize(sources), [&](Offset k) { own[k] = all[sources[k]]; });
    };
    FactorCounts total;
    double flops_before = 0;
    std::function<bool(const Progress&)> progress;
    if (request.progress) {
      progress = [&](const Progress& own) {
        return request.progress({std::min(flops_before + own.flops_done, planned_flops_), planned_flops_});
      };
    }
    for (Part& part : parts_) {
      const Segment& segment = *part.segment;
      if (!part.values) part.values = rt_.create<T>(segment.sources.size());
      part.coupling.resize(segment.coupling_sources.size());
      gather(segment.sources, runtime::acquire(part.values, runtime::Mode::write).data());
      gather(segment.coupling_sources, part.coupling.data());
      total += part.factors->factor(part.values, {request.threshold, request.reuse_pivots, request.index_base, progress,
                                                  segment.cols, request.most_added_flops});
      total.entries += std::ssize(part.coupling);
      flops_before += part.planned_flops;
    }
    return total;
  }

  /// The segments go from the last to the first, or the other way for the transpose.
  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    Data<T> sides = b;
    if (transposed) {
      sides = rt_.create<T>(b.size());
      group.submit({.name = "copy", .data = {read(b), write(sides)}, .cpu = [=](TaskContext& c) {
                      std::copy_n(c[b], b.size(), c[sides]);
                    }});
    }
    for (Index k = 0; k < count(parts_); ++k) {
      Part& part = parts_[transposed ? k : count(parts_) - 1 - k];
      const std::size_t size = part.segment->rows.size() * columns;
      if (!part.x || part.x.size() != size)
        std::tie(part.b, part.x) = std::pair(rt_.create<T>(size), rt_.create<T>(size));
      const runtime::Access solution{x, k == 0 ? runtime::Mode::write : runtime::Mode::read_write};
      group.submit({.name = "load segment",
                    .data = {read(sides), solution, write(part.b)},
                    .cpu = [=, this, &part, own = part.b](TaskContext& c) {
                      for (Offset j = 0; j < columns; ++j)
                        load(part, c[sides] + j * order_, c[x] + j * order_, c[own] + j * size / columns, transposed);
                    }});
      part.factors->solve(group, part.b, part.x, columns, transposed);
      group.submit({.name = "store segment",
                    .data = {read(part.x), read_write(x), transposed ? read_write(sides) : read(sides)},
                    .cpu = [=, this, &part, own = part.x](TaskContext& c) {
                      for (Offset j = 0; j < columns; ++j)
                        store(part, c[own] + j * size / columns, c[x] + j * order_, c[sides] + j * order_, transposed);
                    }});
    }
  }

  Determinant<T> determinant() override {
    std::vector<T> phases;
    Array<Index> rows;
    Array<Index> cols;
    double log_magnitude = 0;
    for (Part& part : parts_) {
      const Determinant<T> own = part.factors->determinant();
      phases.push_back(own.phase);
      log_magnitude += own.log_magnitude;
      append(rows, part.segment->rows);
      append(cols, part.segment->cols);
    }
    return {determinant_of<T>(phases, rows, cols, {}).phase, log_magnitude};
  }

  SharedSupernodes<T> supernodes(Wanted /*wanted*/) override {
    auto whole = std::make_shared<Supernodes<T>>();
    whole->scaling = {Array<std::int16_t>(order_), Array<std::int16_t>(order_)};
    whole->block_starts = {0};
    for (Part& part : parts_)
      whole->append_blocks(std::move(*part.factors->supernodes(Wanted::all)), part.segment->rows, part.segment->cols);
    return whole;
  }

  Offset peak_host_bytes() const override {
    Offset bytes = order_ * Offset{2 * sizeof(T) + 2 * sizeof(Offset) + 2 * sizeof(Index)};
    for (const Part& part : parts_) {
      const Offset entries = part.segment->pattern.entries() + part.segment->coupling.entries();
      bytes += part.factors->peak_host_bytes() + entries * Offset{sizeof(T) + sizeof(Offset) + sizeof(Index)};
    }
    return bytes;
  }

  Offset peak_device_bytes() const override {
    Offset bytes = 0;
    for (const Part& part : parts_) bytes += part.factors->peak_device_bytes();
    return bytes;
  }

 private:
  /// The segment's right-hand side, less what the later segments' solutions account for.
  void load(const Part& part, const T* b, const T* x, T* own, bool transposed) const {
    const Segment& segment = *part.segment;
    const SparseRows& coupling = segment.coupling;
    if (transposed) return for_each_index(rt_, count(segment.cols), [&](Index j) { own[j] = b[segment.cols[j]]; });
    for_each_row(rt_, coupling.starts, [&](Index i) {
      own[i] = b[segment.rows[i]];
      for (Offset k = coupling.starts[i]; k < coupling.starts[i + 1]; ++k)
        own[i] -= kernels::times(part.coupling[k], x[coupling.cols[k]]);
    });
  }

  /// For the transpose, it also takes the segment's solution off the later segments' right-hand sides.
  void store(const Part& part, const T* own, T* x, T* b, bool transposed) const {
    const Segment& segment = *part.segment;
    const SparseRows& coupling = segment.coupling;
    const Array<Index>& unknowns = transposed ? segment.rows : segment.cols;
    for_each_index(rt_, count(unknowns), [&](Index i) { x[unknowns[i]] = own[i]; });
    for (Index i = 0; transposed && i < coupling.order(); ++i) {
      for (Offset k = coupling.starts[i]; k < coupling.starts[i + 1]; ++k)
        b[coupling.cols[k]] -= kernels::times(part.coupling[k], own[i]);
    }
  }

  runtime::Runtime& rt_;
  std::vector<Part> parts_;
  Offset order_ = 0;
  double planned_flops_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<Factorization<T>> make_segmented(runtime::Runtime& rt, std::vector<PlannedSegment<T>> segments) {
  return std::make_unique<Segmented<T>>(rt, std::move(segments));
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<Factorization<T>> make_segmented(runtime::Runtime&, std::vector<PlannedSegment<T>>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
