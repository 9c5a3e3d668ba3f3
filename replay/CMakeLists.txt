ticc_library(replay ticc_platform ticc_trace)
