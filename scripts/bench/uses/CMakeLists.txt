# The peers of compare.py, each from a folder with include/ and lib/, such as conda-forge's mkl-devel and mumps-seq.
set(SLUICE_MKL "" CACHE PATH "A folder with MKL, for bench_uses_pardiso")
set(SLUICE_SEQUENTIAL_MUMPS "" CACHE PATH "A folder with MUMPS for one process, for bench_uses_mumps")

function(sluice_uses_peer name folder)
  if(folder)
    sluice_benchmark(uses_${name} sluice::io ${ARGN})
    target_include_directories(bench_uses_${name} SYSTEM PRIVATE ${folder}/include)
    target_link_directories(bench_uses_${name} PRIVATE ${folder}/lib)
  endif()
endfunction()

sluice_uses_peer(pardiso "${SLUICE_MKL}" mkl_intel_lp64 mkl_intel_thread mkl_core iomp5)
sluice_uses_peer(mumps "${SLUICE_SEQUENTIAL_MUMPS}" dmumps_seq zmumps_seq)
