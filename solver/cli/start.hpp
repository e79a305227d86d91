#pragma once

namespace sluice::cli {

/// For the first line of `main`. The program is confined to one CPU while its libraries are loaded; this ends that.
void finish_loading();

}  // namespace sluice::cli
