// Our own recordings: a folder with one file for each rank.
#pragma once

#include <memory>
#include <string>

#include "trace/trace.h"

namespace ti {

// True for a recording's folder, and for any of its rank files.
bool is_native_trace(const std::string& path);

std::unique_ptr<Trace> open_native_trace(const std::string& path, const OpenOptions& options = {});

// Saves in the folder the file and line of each site that is only an address, so that they outlast the
// program's files.
void save_native_symbols(const std::string& path, Warnings& warnings);

}  // namespace ti
