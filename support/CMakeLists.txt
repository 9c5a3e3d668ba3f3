find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD zstd REQUIRED)
# The shared libarchive loads libxml2 and ICU, which would add 3 ms to each start of ti.
find_library(ARCHIVE NAMES libarchive.a archive REQUIRED)

ticc_library(support ticc_toolchain fmt::fmt Threads::Threads ${ARCHIVE} Iconv::Iconv ZLIB::ZLIB ${ZSTD})
