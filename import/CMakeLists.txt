ticc_library(import ticc_trace $<$<BOOL:${OTF2}>:${OTF2}>)
