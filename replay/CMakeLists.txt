find_path(SCOTCH_HEADERS scotch.h PATH_SUFFIXES scotch REQUIRED)
find_library(SCOTCH scotch REQUIRED)
find_library(SCOTCH_ERRORS scotcherr REQUIRED)
ticc_library(replay ticc_platform ticc_semantics ${SCOTCH} ${SCOTCH_ERRORS})
set_source_files_properties(config/mapping.cpp PROPERTIES INCLUDE_DIRECTORIES ${SCOTCH_HEADERS} SKIP_UNITY_BUILD_INCLUSION ON)

# The profiles use the same names for their own rules.
file(GLOB profiles collectives/profiles/*.cpp)
set_source_files_properties(${profiles} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
