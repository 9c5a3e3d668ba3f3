ticc_library(replay ticc_platform ticc_semantics)

# The profiles use the same names for their own rules.
file(GLOB profiles collectives/profiles/*.cpp)
set_source_files_properties(${profiles} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
