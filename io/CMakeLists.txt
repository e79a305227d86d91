sluice_library(io
  archive.cpp bundle.cpp columns.cpp compress.cpp fortran.cpp gzip.cpp harwell_boeing.cpp lines.cpp market.cpp market_entries.cpp
  market_header.cpp matrix.cpp member_name.cpp output_file.cpp read.cpp storage.cpp stream.cpp words.cpp write.cpp)
target_compile_definitions(sluice_io PRIVATE ZLIB_CONST)
target_link_libraries(sluice_io PRIVATE fmt::fmt ZLIB::ZLIB LibArchive::LibArchive)
sluice_compile_by_folder(sluice_io)
