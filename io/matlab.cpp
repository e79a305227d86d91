// matio parses the file. It is loaded only when there is one: with HDF5 it brings some thirty libraries, which would
// slow the start of every run.
#include "matlab.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <matio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "lines.hpp"
#include "numbers.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

void* matio_symbol(const char* name) {
  static void* const library = dlopen(SLUICE_MATIO_LIBRARY, RTLD_NOW);
  if (void* symbol = library != nullptr ? dlsym(library, name) : nullptr) return symbol;
  throw Malformed{"this is a MAT-file, but matio cannot be loaded from " SLUICE_MATIO_LIBRARY};
}
#define SLUICE_MATIO(function) reinterpret_cast<decltype(&(function))>(matio_symbol(#function))

/// matio tells of damage only through its log, which has no argument for our use.
thread_local std::string matio_complaint;
void keep_complaint(int level, char* message) {
  if (level <= MATIO_LOG_LEVEL_WARNING && matio_complaint.empty())
    matio_complaint = std::string_view(message).substr(0, std::string_view(message).find('\n'));
}

using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

using MatFile = std::unique_ptr<mat_t, decltype(&Mat_Close)>;

/// matio reads only from a real path, so the bytes go to a temporary file, which is removed as soon as it is open.
MatFile open_copy(std::string_view bytes) {
  const auto open = SLUICE_MATIO(Mat_Open);
  const auto close = SLUICE_MATIO(Mat_Close);
  std::error_code no_folder;
  std::string path = std::filesystem::temp_directory_path(no_folder) / "sluice-XXXXXX";
  std::FILE* const copy = no_folder ? nullptr : fdopen(mkstemp(path.data()), "w");
  bool written = copy != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), copy) == bytes.size();
  written = copy != nullptr && std::fclose(copy) == 0 && written;
  MatFile file(written ? open(path.c_str(), MAT_ACC_RDONLY) : nullptr, close);
  if (copy != nullptr) unlink(path.c_str());
  if (!written) throw Malformed{"a MAT-file is read through a temporary copy, which cannot be written; set TMPDIR"};
  return file;
}

std::vector<Variable> read_variables(std::string_view bytes) {
  matio_complaint.clear();
  SLUICE_MATIO(Mat_LogInitFunc)("sluice", keep_complaint);
  const MatFile file = open_copy(bytes);
  std::vector<Variable> variables;
  while (matvar_t* next = file ? SLUICE_MATIO(Mat_VarReadNext)(file.get()) : nullptr) {
    variables.emplace_back(next, SLUICE_MATIO(Mat_VarFree));
  }
  if (file && matio_complaint.empty()) return variables;
  throw Malformed{
      fmt::format("the MAT-file is truncated or damaged ({})", file ? matio_complaint : "it has no header")};
}

Numbers numbers_at(const void* data, matio_types type, std::size_t count) {
  using enum NumberType::Kind;
  const bool is_signed = type == MAT_T_INT8 || type == MAT_T_INT16 || type == MAT_T_INT32 || type == MAT_T_INT64;
  const NumberType ours{type == MAT_T_DOUBLE || type == MAT_T_SINGLE ? real
                        : is_signed                                  ? signed_integer
                                                                     : unsigned_integer,
                        SLUICE_MATIO(Mat_SizeOf)(type), std::endian::native == std::endian::big};
  if (ours.bytes == 0 || ours.bytes > 8) throw Malformed{"a variable's numbers are of an unknown type"};
  std::string_view bytes(static_cast<const char*>(data), data != nullptr ? count * ours.bytes : 0);
  return {bytes, ours, static_cast<std::int64_t>(count)};
}

Numbers values_of(const matvar_t& variable, const void* data, std::size_t count) {
  if (variable.isComplex == 0 || data == nullptr) return numbers_at(data, variable.data_type, count);
  const auto& parts = *static_cast<const mat_complex_split_t*>(data);
  Numbers values = numbers_at(parts.Re, variable.data_type, count);
  values.set_imaginary_parts(numbers_at(parts.Im, variable.data_type, count));
  return values;
}

Triplets matrix_in(const matvar_t& variable) {
  const auto rows = static_cast<std::int64_t>(variable.dims[0]), cols = static_cast<std::int64_t>(variable.dims[1]);
  if (variable.class_type != MAT_C_SPARSE) {
    return from_dense(rows, cols, false, values_of(variable, variable.data, variable.dims[0] * variable.dims[1]));
  }
  const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
  return from_compressed(rows, cols, false, numbers_at(sparse.jc, MAT_T_UINT32, sparse.njc),
                         numbers_at(sparse.ir, MAT_T_UINT32, sparse.nir),
                         values_of(variable, sparse.data, sparse.ndata));
}

/// A numeric variable of two dimensions, or such a field of a struct.
struct NamedMatrix {
  std::string path;  ///< Such as "Problem.A".
  std::string key;   ///< Its last part, in lower case.
  const matvar_t* variable;
};

std::vector<NamedMatrix> matrices_among(const std::vector<Variable>& variables) {
  std::vector<NamedMatrix> found;
  const auto consider = [&](const matvar_t* one, const std::string& prefix) {
    if (one == nullptr || one->name == nullptr || one->data == nullptr || one->rank != 2) return;
    if (one->class_type < MAT_C_SPARSE || one->class_type > MAT_C_UINT64) return;
    found.push_back({prefix + one->name, lower_case(one->name), one});
  };
  for (const Variable& variable : variables) {
    consider(variable.get(), "");
    if (variable->class_type != MAT_C_STRUCT || variable->name == nullptr || variable->data == nullptr) continue;
    for (unsigned k = 0; k < SLUICE_MATIO(Mat_VarGetNumberOfFields)(variable.get()); ++k) {
      consider(SLUICE_MATIO(Mat_VarGetStructFieldByIndex)(variable.get(), k, 0), std::string(variable->name) + ".");
    }
  }
  return found;
}

bool is_square_matrix(const NamedMatrix& one) {
  return one.variable->dims[0] == one.variable->dims[1] && one.variable->dims[0] > 1;
}

/// Null unless exactly one passes the test.
template <class Test>
const NamedMatrix* the_only(const std::vector<NamedMatrix>& all, Test test) {
  return std::ranges::count_if(all, test) == 1 ? &*std::ranges::find_if(all, test) : nullptr;
}

}  // namespace

MatrixFile read_matlab(std::string_view bytes, const std::string& name) {
  const std::vector<Variable> variables = read_variables(bytes);
  const std::vector<NamedMatrix> all = matrices_among(variables);
  const NamedMatrix* sides = the_only(
      all, [](const NamedMatrix& one) { return (one.key == "b" && !is_square_matrix(one)) || one.key == "rhs"; });
  const NamedMatrix* matrix =
      the_only(all, [](const NamedMatrix& one) { return one.key == "a" && is_square_matrix(one); });
  if (matrix == nullptr) matrix = all.size() == 1 ? all.data() : the_only(all, is_square_matrix);
  if (matrix == nullptr && std::ranges::none_of(all, is_square_matrix)) matrix = sides;
  if (all.empty()) throw Malformed{"the MAT-file holds no numeric matrix"};
  if (matrix == nullptr) {
    throw Malformed{
        fmt::format("the MAT-file holds several variables, such as {} and {}; name the matrix A and the "
                    "right-hand side b",
                    all[0].path, all[1].path)};
  }
  const auto contents = [&](const NamedMatrix& one) {
    return contents_of(matrix_in(*one.variable), fmt::format("{}({})", name, one.path), "MAT-file");
  };
  MatrixFile file{contents(*matrix)};
  if (sides != nullptr && sides != matrix) file.right_hand_sides = contents(*sides);
  for (const NamedMatrix& other : all) {
    const bool is_scalar = other.variable->dims[0] * other.variable->dims[1] <= 1;
    if (&other != matrix && &other != sides && !is_scalar) file.passed_over.push_back(other.path);
  }
  return file;
}

}  // namespace sluice::io
