find_library(LIBDW dw REQUIRED)
ticc_library(trace ticc_support ${LIBDW})
