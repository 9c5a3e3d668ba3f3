#include <fmt/core.h>

#include "support/error.h"
#include "support/file.h"
#include "trace/native/native_trace.h"
#include "trace/packed/packed_trace.h"
#include "trace/text/text_trace.h"
#include "trace/trace.h"

namespace ti {
namespace {

// Text has no signature, so it comes last.
std::unique_ptr<Trace> open_by_contents(const std::string& path, const OpenOptions& options) {
  if (is_native_trace(path)) return open_native_trace(path, options);
  if (is_packed_trace(path)) return open_packed_trace(path);
  return open_text_trace(path, options);
}

}  // namespace

std::unique_ptr<Trace> open_trace(const std::string& path, const OpenOptions& options) {
  if (file_kind(path) == FileKind::missing) File::open(path);  // Says why.
  std::unique_ptr<Trace> trace = open_by_contents(path, options);
  if (options.ranks && *options.ranks != trace->info().ranks)
    throw InputError(
        path, 0,
        fmt::format("the trace has {} ranks, but --np says {}; a trace replays only with its own "
                    "number of ranks",
                    trace->info().ranks, *options.ranks));
  return trace;
}

}  // namespace ti
