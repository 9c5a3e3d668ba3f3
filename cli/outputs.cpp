#include "cli/outputs.h"

#include <filesystem>

#include "support/error.h"

namespace ti::cli {

void refuse_overwriting(const std::string& output, const std::string& input, const Trace& trace) {
  if (output.empty()) throw InputError("the name of an output is empty");
  namespace fs = std::filesystem;
  std::error_code missing;
  if (!fs::exists(output, missing)) return;
  auto is_output = [&](const fs::path& path) {
    return fs::equivalent(path, output, missing) ||
           fs::equivalent(fs::absolute(path).parent_path(), output, missing);
  };
  bool clashes =
      fs::equivalent(input, output, missing) || (!fs::is_directory(input, missing) && is_output(input));
  for (Rank rank = 0; rank < trace.info().ranks && !clashes; ++rank) clashes = is_output(trace.file_of(rank));
  if (clashes) throw InputError(output, 0, "the trace itself is here; choose another place for the output");
}

bool run_shared(std::unique_ptr<ProcessGroup> processes, const Warnings& warnings,
                const std::function<void()>& job) {
  bool prints = processes == nullptr || processes->rank() == 0;
  std::exception_ptr failure;
  try {
    job();
  } catch (const std::runtime_error&) {
    // Every process has the same failure, so they can part in good order.
    failure = std::current_exception();
  }
  processes.reset();
  if (!prints) return false;
  print_warnings(warnings.lines());
  if (failure) std::rethrow_exception(failure);
  return true;
}

}  // namespace ti::cli
