find_package(ZLIB REQUIRED)
find_library(ZSTD zstd REQUIRED)

ticc_library(support fmt::fmt Threads::Threads ZLIB::ZLIB ${ZSTD})
