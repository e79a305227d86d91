// NumPy's .npy files, and the .npz archives of them that scipy.sparse.save_npz writes.
#pragma once

#include <map>

#include "sluice/io/read.hpp"

namespace sluice::io {

inline constexpr std::string_view npy_mark = "\x93NUMPY";

/// An array of one or two dimensions.
MatrixFile read_npy(std::string_view bytes, const std::string& name);

/// The bytes of an archive's .npy files, by their names without the ending.
using NpzParts = std::map<std::string, std::string>;

/// Whether SciPy gives this name to a part of a sparse matrix.
bool is_npz_part(std::string_view stem);

MatrixFile read_npz(const NpzParts& parts, const std::string& name);

}  // namespace sluice::io
