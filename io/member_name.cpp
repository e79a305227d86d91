#include "member_name.hpp"

#include <algorithm>
#include <optional>

#include "harwell_boeing.hpp"
#include "words.hpp"

namespace sluice::io {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// "b" or "rhs", perhaps with a number.
bool marks_right_hand_side(std::string_view word) {
  return is_among(word.substr(0, word.find_last_not_of("0123456789") + 1), {"b", "rhs"});
}

/// The rest of a stem that starts or ends with such a mark.
std::optional<std::string> without_mark(const std::string& stem) {
  constexpr const char* separators = "_-. ";
  const std::size_t first = stem.find_first_of(separators), last = stem.find_last_of(separators);
  if (first == npos) return marks_right_hand_side(stem) ? std::optional<std::string>("") : std::nullopt;
  if (marks_right_hand_side(std::string_view(stem).substr(last + 1))) return stem.substr(0, last);
  if (marks_right_hand_side(std::string_view(stem).substr(0, first))) return stem.substr(first + 1);
  return std::nullopt;
}

}  // namespace

MemberName::MemberName(std::string full_path) : path(std::move(full_path)) {
  stem = lower_case(std::string_view(path).substr(path.rfind('/') + 1));
  is_hidden = stem.empty() || stem.starts_with('.');
  if (is_hidden) return;
  for (const std::string_view packing : {".gz", ".bz2", ".xz", ".zst"}) {
    if (stem.ends_with(packing)) stem.resize(stem.size() - packing.size());
  }
  if (const std::size_t dot = stem.rfind('.'); dot != npos) {
    ending = stem.substr(dot + 1);
    stem.resize(dot);
  }
  const std::optional<std::string> unmarked = marks_right_hand_side(ending) ? stem : without_mark(stem);
  is_binary = is_among(ending, {"npy", "npz", "mat"});
  may_be_matrix = !marks_right_hand_side(ending) &&
                  (is_binary || is_among(ending, {"mtx", "mm", "rb", "hb"}) || is_matrix_type(ending));
  const bool holds_numbers =
      may_be_matrix || marks_right_hand_side(ending) || is_among(ending, {"", "txt", "dat", "csv", "tsv", "vec"});
  may_be_right_hand_side = unmarked && holds_numbers;
  owner = unmarked.value_or("");
}

bool MemberName::is_right_hand_side_of(const MemberName& matrix) const {
  if (!may_be_right_hand_side || path == matrix.path) return false;
  return is_among(matrix.stem, {owner, owner + "_a", "a_" + owner}) || owner.empty();
}

}  // namespace sluice::io
