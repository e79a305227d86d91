// What the name of a file in an archive says about its content. Letter case plays no part.
#pragma once

#include <string>

namespace sluice::io {

struct MemberName {
  explicit MemberName(std::string full_path);

  /// Whether it is the right-hand side of that matrix, by its name.
  bool is_right_hand_side_of(const MemberName& matrix) const;

  std::string path;
  std::string stem;    ///< Without the folders and the endings, in lower case.
  std::string ending;  ///< Before that of any compression, without its dot, in lower case.
  bool is_hidden = false;
  bool may_be_matrix = false;           ///< By its ending.
  bool is_binary = false;               ///< NumPy's or MATLAB's, which yield to a matrix in text.
  bool may_be_right_hand_side = false;  ///< Such as NAME_b.mtx, NAME-rhs1.txt, NAME.rhs, b_NAME.mtx or rhs.dat.
  std::string owner;                    ///< NAME in these; empty if it has none.
};

}  // namespace sluice::io
