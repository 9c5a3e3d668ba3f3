#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trace/text/layout.h"

namespace ti::text {

struct RankFile {
  std::string path;
  uint64_t line = 0;  // That names it in the index, if there is one.
};

// A file for each rank, in order. None is touched before its rank is read.
std::unique_ptr<Layout> rank_files_layout(std::string index, std::vector<RankFile> files);

// `path`, or what it became when it was compressed. Empty if there is no such file.
std::string existing_variant(const std::string& path);

}  // namespace ti::text
