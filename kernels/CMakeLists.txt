sluice_library(kernels cpu/blas.cpp cpu/residual.cpp cpu/routines.cpp)
target_link_libraries(sluice_kernels PRIVATE PkgConfig::openblas)

# Compiles the CPU kernels for one instruction set. They are optimized in every kind of build, because they rely on
# inlining (see table.cpp), and the compiler adds no vectors of its own to loops that are a few steps long.
function(sluice_instruction_set name)
  set(target sluice_kernels_${name})
  add_library(${target} OBJECT cpu/vector/table.cpp cpu/vector/lockstep.cpp cpu/vector/symmetric.cpp)
  sluice_configure(${target})
  target_include_directories(${target} PRIVATE . include)
  target_compile_definitions(${target} PRIVATE SLUICE_INSTRUCTION_SET=${name} SLUICE_INSTRUCTION_SET_NAME="${name}")
  target_compile_options(${target} PRIVATE -O2 -fno-tree-vectorize -ffp-contract=fast -fno-semantic-interposition ${ARGN})
  target_sources(sluice_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# Here the compiler makes the vectors. It fuses no products, which it might do in some lanes and not in others.
set_source_files_properties(cpu/vector/lockstep.cpp PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-ffp-contract=off")
# Clang's `flatten` goes only one call deep.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set_property(SOURCE cpu/vector/lockstep.cpp APPEND PROPERTY COMPILE_OPTIONS -mllvm -inline-threshold=2000)
endif()

sluice_instruction_set(portable)
# Wider vectors reach other addresses, so the address sanitizer sees each set. The other sanitizers would find only what
# they find in the portable kernels, and take minutes to compile.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT SLUICE_SANITIZE MATCHES "thread|fuzzer")
  set_source_files_properties(cpu/routines.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_HAS_AVX)
  if(SLUICE_SANITIZE)
    set(address_only -fno-sanitize=undefined)
  endif()
  sluice_instruction_set(avx2 -mavx2 -mfma ${address_only})
  sluice_instruction_set(avx512 -mavx512vl -mavx512dq -mfma ${address_only})
endif()

if(SLUICE_HAS_CUDA)
  add_subdirectory(cuda)
else()
  target_sources(sluice_kernels PRIVATE cuda/absent.cpp)
endif()
