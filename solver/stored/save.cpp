#include "stored/format.hpp"
#include "stored/sections.hpp"

namespace sluice::stored {
namespace {

FormCode code_of(Form form) {
  return form == Form::cholesky ? FormCode::cholesky : form == Form::ldl ? FormCode::ldl : FormCode::lu;
}

ShapeCode code_of(Symmetry symmetry) {
  if (symmetry == Symmetry::general) return ShapeCode::lu;
  return symmetry == Symmetry::hermitian ? ShapeCode::hermitian : ShapeCode::complex_symmetric;
}

template <class T>
void write_pins(SectionWriter& out, const std::vector<Pin<T>>& pins) {
  std::vector<Index> places;
  std::vector<T> values;
  for (const Pin<T>& pin : pins) {
    append(places, std::array{pin.row, pin.col});
    values.push_back(pin.value);
  }
  out.section<std::int64_t>("pins", places);
  out.section<T>("pinvals", values);
}

template <class T>
void write_structure(SectionWriter& out, const Supernodes<T>& factors) {
  out.section<std::int64_t>("roworder", factors.row_order);
  out.section<std::int64_t>("colorder", factors.col_order);
  out.section<std::int64_t>("rowscale", factors.scaling.rows);
  out.section<std::int64_t>("colscale", factors.scaling.cols);
  out.section<std::int64_t>("blocks", factors.block_starts);
  Array<Index> sizes;
  Array<Index> borders;
  for (const Supernode<T>& node : factors.nodes) {
    append(sizes, std::array{node.pivots, node.below, node.beside});
    append(borders, factors.rows_of(node));
    if (!factors.is_symmetric()) append(borders, factors.cols_of(node));
  }
  out.section<std::int64_t>("nodes", sizes);
  out.section<std::int64_t>("borders", borders);
}

template <class Stored, class T>
void write_values(SectionWriter& out, const Supernodes<T>& factors) {
  Offset entries = 0;
  for (const Supernode<T>& node : factors.nodes) entries += stored_entries(node, factors.is_symmetric());
  out.begin("factors", entries * Offset{sizeof(Stored)});
  for (const Supernode<T>& node : factors.nodes)
    for_each_run(node, factors.is_symmetric(), [&](std::span<const T> run) { out.put<Stored>(run); });
  out.end();
}

}  // namespace

template <class T>
void save(SparseView<T> matrix, const Factored<T>& factored, const ByteSink& sink) {
  using Narrow = std::conditional_t<is_complex<T>, std::complex<float>, float>;
  const Supernodes<T>& factors = *factored.factors;
  constexpr std::int64_t bytes = sizeof(Real<T>);
  const bool narrow = factors.rounded && factors.blocks() == 1;  // of several blocks, some may have full precision
  SectionWriter out(sink);
  out.section<std::int64_t>(
      "about",
      std::array<std::int64_t, 7>{matrix.pattern.order(), is_complex<T> ? 2 : 1, bytes, narrow ? 4 : bytes,
                                  static_cast<std::int64_t>(code_of(factored.form)),
                                  static_cast<std::int64_t>(code_of(factors.symmetry)), factors.rounded ? 1 : 0});
  out.section<std::int64_t>("starts", matrix.pattern.starts);
  out.section<std::int64_t>("columns", matrix.pattern.cols);
  out.section<T>("values", matrix.values);
  write_pins(out, factored.pins);
  write_structure(out, factors);
  narrow ? write_values<Narrow>(out, factors) : write_values<T>(out, factors);
  out.flush();
}

#define SLUICE_INSTANTIATE(T) template void save(SparseView<T>, const Factored<T>&, const ByteSink&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::stored
