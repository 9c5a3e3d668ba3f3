#pragma once

#include <memory>
#include <string>

#include "trace/text/layout.h"
#include "trace/text/spool.h"

namespace ti::text {

// One file with the lines of all ranks, in any order between them.
std::unique_ptr<Layout> shared_file_layout(const std::string& path, std::unique_ptr<Spool> spool,
                                           Definitions& definitions);

}  // namespace ti::text
