#include "spy.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "text.hpp"

namespace sluice::cli {
namespace {

constexpr int panel = 400, margin = 20, heading = 60;  // In pixels.
constexpr std::array shades = {"#a9c7e4", "#79a6d2", "#4c83bb", "#265f9c", "#0b3a6e"};

std::string escaped(std::string_view text) {
  std::string xml;
  for (const char c : printable(text))
    xml += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return xml;
}

std::vector<float> density_of(const io::Csr& a, int cells) {
  std::vector<double> counts(static_cast<std::size_t>(cells) * cells);
  const auto cell = [&](std::int64_t index) { return index * cells / a.rows; };
  for (io::Index i = 0; i < a.rows; ++i) {
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) ++counts[cell(i) * cells + cell(a.col[k])];
  }
  const double area = std::pow(std::max(1.0, static_cast<double>(a.rows) / cells), 2);
  for (double& count : counts) count /= area;
  return {counts.begin(), counts.end()};
}

/// One shade for each factor of ten, down to the lightest, which any cell with an entry gets. -1 for an empty cell.
int shade_of(float density) {
  constexpr int darkest = shades.size() - 1;
  return density > 0 ? std::clamp(darkest + static_cast<int>(std::lround(std::log10(density))), 0, darkest) : -1;
}

std::string draw_panel(int left, const std::string& caption, int cells, const std::vector<float>& density) {
  std::array<std::string, shades.size()> paths;
  for (int i = 0; i < cells; ++i) {
    for (int j = 0, end = 0; j < cells; j = end) {
      const int shade = shade_of(density[i * cells + j]);
      while (end < cells && shade_of(density[i * cells + end]) == shade) ++end;
      if (shade >= 0) paths[shade] += fmt::format("M{} {}h{}v1h{}z", j, i, end - j, j - end);
    }
  }
  std::string svg = fmt::format("<text x='{}' y='{}'>{}</text>\n", left, heading - 8, escaped(caption));
  svg += fmt::format("<g transform='translate({} {}) scale({})' shape-rendering='crispEdges'>\n", left, heading,
                     static_cast<double>(panel) / cells);
  for (std::size_t shade = 0; shade < shades.size(); ++shade) {
    if (!paths[shade].empty()) svg += fmt::format("<path fill='{}' d='{}'/>\n", shades[shade], paths[shade]);
  }
  return svg + fmt::format("</g>\n<rect x='{0}' y='{1}' width='{2}' height='{2}' fill='none' stroke='#888'/>\n", left,
                           heading, panel);
}

}  // namespace

std::string spy_picture(const std::string& name, const io::Csr& matrix, int cells, const std::vector<float>& density,
                        const Statistics& statistics) {
  const std::string original = fmt::format("A: order {}, {} entries", grouped(matrix.rows), grouped(matrix.entries()));
  const std::string factors =
      fmt::format("{}: {} entries, {} ordering", statistics.symmetric ? "L and its transpose" : "L + U",
                  grouped(statistics.forecast.factor_entries), statistics.ordering);
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' font-family='sans-serif' "
      "font-size='14'>\n<rect width='{0}' height='{1}' fill='white'/>\n"
      "<text x='{2}' y='26' font-weight='bold'>{3}</text>\n{4}{5}</svg>\n",
      2 * panel + 3 * margin, heading + panel + margin, margin, escaped(name),
      draw_panel(margin, original, cells, density_of(matrix, cells)),
      draw_panel(panel + 2 * margin, factors, cells, density));
}

}  // namespace sluice::cli
