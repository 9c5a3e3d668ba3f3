ticc_library(toolchain ${CMAKE_DL_LIBS})
