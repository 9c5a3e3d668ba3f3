ticc_library(support fmt::fmt Threads::Threads)
