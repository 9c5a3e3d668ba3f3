ticc_library(semantics ticc_trace)
