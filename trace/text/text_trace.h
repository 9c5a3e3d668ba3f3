#pragma once

#include <memory>
#include <string>

#include "trace/trace.h"

namespace ti {

// SimGrid's text, or that of `ti cat`: an index, one action file, or a folder.
std::unique_ptr<Trace> open_text_trace(const std::string& path, const OpenOptions& options);

}  // namespace ti
