#include "cli/trace_options.h"

#include <sys/resource.h>

namespace ti::cli {
namespace {

// A trace with a file for each rank reads faster if the files can stay open.
void allow_more_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

std::vector<Option> trace_options() {
  return std::vector<Option>{{"TRACE", "TRACE",
                              "A recording, a packed trace, or SimGrid's text: index, action file or folder"},
                             {"--replay", "TRACE", "The trace, as smpirun is given it"}} +
         reading_options();
}

std::vector<Option> reading_options() {
  return {{"--np", "N", "The number of ranks, which must be the trace's"},
          {"--dialect",
           "NAME",
           "How to read SimGrid's text, where it does not show: current, pid-waits (3.20 to 3.28) or "
           "untagged (up to 3.19)",
           {"current", "pid-waits", "untagged"}}};
}

std::string trace_path(const Arguments& arguments) {
  if (arguments.has("TRACE") && arguments.has("--replay"))
    throw InputError("unexpected argument '" + arguments.text("TRACE") + "': --replay names the trace");
  if (!arguments.has("TRACE") && !arguments.has("--replay"))
    throw InputError("TRACE is missing: name a recording's folder, or SimGrid's index or action file");
  std::string path = arguments.text("TRACE", arguments.text("--replay"));
  return path == "-" ? "/dev/stdin" : path;
}

std::unique_ptr<Trace> open_trace(const Arguments& arguments, const std::string& path) {
  OpenOptions options{.dialect = arguments.text("--dialect")};
  if (auto ranks = arguments.integer("--np", 1, max_ranks)) options.ranks = static_cast<Rank>(*ranks);
  allow_more_open_files();
  return ti::open_trace(path, options);
}

}  // namespace ti::cli
