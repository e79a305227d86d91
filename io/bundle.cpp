#include "bundle.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "columns.hpp"
#include "member_name.hpp"
#include "numbers.hpp"
#include "numpy.hpp"

namespace sluice::io {
namespace {

/// A file of the archive. It is read before it is known to be wanted, so a fault in it may not matter.
struct Member {
  MemberName name;
  MatrixFile file{};
  std::optional<ReadError> fault{};
};

/// The matrix has the shortest name, since the other files add to that name. A bare "b" or "rhs" is seldom the matrix.
bool is_likelier_matrix(const MemberName& a, const MemberName& b) {
  if (a.is_binary != b.is_binary) return b.is_binary;
  if (a.stem.starts_with(b.stem + "_") || b.stem.starts_with(a.stem + "_")) return a.stem.size() < b.stem.size();
  const auto rank = [](const MemberName& name) {
    return std::pair(name.may_be_right_hand_side && name.owner.empty(), name.stem.size());
  };
  return rank(a) < rank(b);
}

class Bundle {
 public:
  /// An archive is read once, so each file is parsed that may be a right-hand side, or is the likeliest matrix so far.
  Bundle(Archive& archive, const MemberReader& read_member) : archive_(archive.name()) {
    const auto source = [&](char* buffer, std::size_t room) { return archive.read(buffer, room); };
    while (auto path = archive.next()) {
      const MemberName name(std::move(*path));
      if (name.is_hidden) continue;
      if (name.path == name.stem + ".npy" && is_npz_part(name.stem)) {
        Stream part(archive_, source);
        npz_parts_[name.stem] = read_all(part);
        continue;
      }
      // A file that was appended again replaces its older version, as it would in unpacking.
      const bool repeats = matrix_ && members_[*matrix_].name.path == name.path;
      const bool leads = name.may_be_matrix && (!matrix_ || is_likelier_matrix(name, members_[*matrix_].name));
      if (leads && matrix_ && !members_[*matrix_].name.may_be_right_hand_side) members_[*matrix_].file = {};
      if (leads) matrix_ = members_.size();
      Member& member = repeats ? members_[*matrix_] = {name} : members_.emplace_back(Member{name});
      if (!leads && !repeats && !name.may_be_right_hand_side) continue;
      try {
        member.file = read_member({fmt::format("{}({})", archive_, name.path), source}, name.may_be_right_hand_side);
      } catch (const ReadError& error) {
        member.fault = error;
      }
    }
  }

  MatrixFile take(bool wants_vectors) {
    if (!npz_parts_.empty() && (!matrix_ || members_[*matrix_].name.may_be_right_hand_side)) add_npz_matrix();
    if (!matrix_) throw ReadError(archive_, "the archive holds no matrix: no .mtx, .rb or Harwell-Boeing file");
    Member& matrix = members_[*matrix_];
    std::vector<Member*> sides;
    std::vector<std::string> others;
    for (Member& member : members_) {
      if (&member == &matrix) continue;
      if (is_second_matrix(member, matrix.name)) {
        throw ReadError(archive_, fmt::format("the archive holds several matrices, such as {} and {}; unpack the one "
                                              "that you want",
                                              matrix.name.path, member.name.path));
      }
      member.name.is_right_hand_side_of(matrix.name) ? sides.push_back(&member) : others.push_back(member.name.path);
    }
    if (matrix.fault) throw ReadError(*matrix.fault);
    if (matrix.file.format == plain_columns && !wants_vectors) {
      throw ReadError(matrix.file.name, "there is no Matrix Market banner or Harwell-Boeing header");
    }
    MatrixFile file = std::move(matrix.file);
    file.passed_over = std::move(others);
    attach(sides, matrix.name, file);
    return file;
  }

 private:
  /// The archive itself is the matrix, as SciPy saves it.
  void add_npz_matrix() {
    matrix_ = members_.size();
    try {
      members_.push_back({MemberName("a.npz"), read_npz(npz_parts_, archive_)});
    } catch (const Malformed& fault) {
      throw ReadError(archive_, fault.cause);
    }
  }

  static bool is_second_matrix(const Member& member, const MemberName& matrix) {
    if (member.name.is_binary != matrix.is_binary) return false;
    if (!member.name.may_be_matrix || member.name.stem.starts_with(matrix.stem + "_")) return false;
    if (!member.name.is_right_hand_side_of(matrix)) return true;
    const Triplets& content = member.file.matrix;  // B.mtx beside A.mtx is often the other matrix of a pencil.
    return member.name.stem == "b" && !member.fault && member.file.format != plain_columns &&
           content.rows == content.cols;
  }

  /// Of several right-hand sides, only the collection's own spelling is taken without asking.
  void attach(std::vector<Member*> sides, const MemberName& matrix, MatrixFile& file) const {
    const auto is_usual = [&](const Member* side) {
      return side->name.may_be_matrix && side->name.stem == matrix.stem + "_b";
    };
    if (const auto usual = std::ranges::find_if(sides.rbegin(), sides.rend(), is_usual); usual != sides.rend()) {
      sides = {*usual};
    }
    if (sides.empty()) return;
    file.right_hand_sides.reset();
    if (sides.size() > 1) {
      file.right_hand_side_fault.emplace(
          archive_,
          fmt::format("the archive holds several right-hand sides, such as {} and {}; unpack the one that you "
                      "want, and name it after -b",
                      sides[0]->name.path, sides[1]->name.path));
    } else if (sides[0]->fault) {
      file.right_hand_side_fault = sides[0]->fault;
    } else {
      file.right_hand_sides = std::move(sides[0]->file);
    }
  }

  const std::string archive_;
  std::vector<Member> members_;
  NpzParts npz_parts_;
  std::optional<std::size_t> matrix_;  ///< Its place among them.
};

}  // namespace

MatrixFile read_bundle(Archive& archive, bool wants_vectors, const MemberReader& read_member) {
  return Bundle(archive, read_member).take(wants_vectors);
}

}  // namespace sluice::io
