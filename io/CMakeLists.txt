sluice_library(io
  archive.cpp bundle.cpp cells.cpp columns.cpp compress.cpp fortran.cpp gzip.cpp harwell_boeing.cpp lines.cpp market.cpp
  market_entries.cpp market_header.cpp market_tail.cpp matrix.cpp member_name.cpp numbers.cpp numpy.cpp output_file.cpp
  headings.cpp petsc.cpp read.cpp storage.cpp stream.cpp triplets.cpp words.cpp write.cpp)
target_compile_definitions(sluice_io PRIVATE ZLIB_CONST)
target_link_libraries(sluice_io PRIVATE fmt::fmt ZLIB::ZLIB LibArchive::LibArchive ${CMAKE_DL_LIBS})

if(matio_FOUND)
  # It is loaded at run time, by the name that has only its major version, which needs no development package.
  list(GET matio_LINK_LIBRARIES 0 matio_library)
  file(REAL_PATH ${matio_library} matio_library)
  string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" matio_library ${matio_library})
  target_sources(sluice_io PRIVATE matlab.cpp)
  target_include_directories(sluice_io SYSTEM PRIVATE ${matio_INCLUDE_DIRS})
  target_compile_definitions(sluice_io PRIVATE SLUICE_MATIO_LIBRARY="${matio_library}")
else()
  target_sources(sluice_io PRIVATE no_matlab.cpp)
endif()
sluice_compile_by_folder(sluice_io)
