#include "bundle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harwell_boeing.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

/// The path of a matrix file without its endings. Empty for any other file.
std::string stem_of(std::string_view path) {
  for (const std::string_view packing : {".gz", ".bz2", ".xz", ".zst"}) {
    if (path.ends_with(packing)) path.remove_suffix(packing.size());
  }
  const std::size_t dot = path.rfind('.'), name = path.rfind('/') + 1;
  if (dot == std::string::npos || dot < name || path[name] == '.') return {};
  const std::string ending = lower_case(path.substr(dot + 1));
  const bool matrix = ending == "mtx" || ending == "mm" || ending == "rb" || ending == "hb" || is_matrix_type(ending);
  return std::string(matrix ? path.substr(0, dot) : "");
}

/// A file that was read before it was known to be the one wanted, so that a fault in it may not matter.
struct Candidate {
  MatrixFile file;
  std::exception_ptr fault;

  MatrixFile take() {
    if (fault) std::rethrow_exception(fault);
    return std::move(file);
  }
};

}  // namespace

MatrixFile read_bundle(Archive& archive, const std::function<MatrixFile(Stream)>& read_member) {
  const auto read = [&](const std::string& path) {
    Candidate candidate;
    const auto source = [&](char* buffer, std::size_t room) { return archive.read(buffer, room); };
    try {
      candidate.file = read_member({fmt::format("{}({})", archive.name(), path), source});
    } catch (const ReadError&) {
      candidate.fault = std::current_exception();
    }
    return candidate;
  };

  // An archive is read once. The matrix has the shortest stem, so each file that is shortest so far is parsed.
  std::vector<std::string> stems;
  std::map<std::string, Candidate> kept;
  std::string shortest;
  while (const auto path = archive.next()) {
    const std::string stem = stem_of(*path);
    if (stem.empty()) continue;
    stems.push_back(stem);
    if (shortest.empty() || stem.size() < shortest.size()) {
      if (!shortest.ends_with("_b")) kept.erase(shortest);
      shortest = stem;
    }
    if (stem == shortest || stem.ends_with("_b")) kept[stem] = read(*path);
  }

  if (stems.empty())
    throw ReadError(archive.name(), "the archive holds no matrix: no .mtx, .rb or Harwell-Boeing file");
  stems.erase(std::find(stems.begin(), stems.end(), shortest));
  for (const std::string& stem : stems) {
    if (stem.starts_with(shortest + "_")) continue;
    throw ReadError(archive.name(), fmt::format("the archive holds several matrices, such as {} and {}; unpack the one "
                                                "that you want",
                                                shortest, stem));
  }
  MatrixFile file = kept[shortest].take();
  if (kept.contains(shortest + "_b")) file.right_hand_sides = kept[shortest + "_b"].take();
  return file;
}

}  // namespace sluice::io
