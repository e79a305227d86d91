# The CUDA kernels, compiled for the CPU. Sanitizers stay out, because they cannot follow a change of stack.
add_library(sluice_test_emulator STATIC kernels.cpp thread_block.cpp)
target_include_directories(sluice_test_emulator BEFORE PRIVATE . ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(sluice_test_emulator PUBLIC sluice::kernels sluice_test_support)
target_compile_options(sluice_test_emulator PRIVATE -O1 -fno-strict-aliasing -Wall -Wextra -Wno-unknown-pragmas
  $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
