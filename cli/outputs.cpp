#include "cli/outputs.h"

#include <fmt/core.h>

#include "cli/progress.h"
#include "cli/trace_options.h"
#include "support/units.h"

namespace ti::cli {

std::vector<Input> inputs_of(const Arguments& arguments, const Trace& trace, const std::string& trace_name) {
  std::vector<Input> inputs = {{"trace", trace_name.empty() ? trace_path(arguments) : trace_name}};
  for (Rank rank = 0; rank < trace.info().ranks; ++rank)
    if (std::string file = trace.file_of(rank); file != inputs.back().path) inputs.push_back({"trace", file});
  for (const std::string& path : arguments.all("--platform")) inputs.push_back({"platform", path});
  for (const std::string& path : arguments.all("--hostfile")) inputs.push_back({"hostfile", path});
  for (const std::string& path : arguments.all("--rates-from")) inputs.push_back({"trace", path});
  return inputs;
}

static std::string fill_packed(Output& output, const TraceInfo& info, const Warnings& warnings,
                               const std::function<void(PackWriter&)>& add_actions) {
  std::string summary;
  output.fill([&](const std::string& place) {
    PackWriter writer(place, info);
    add_actions(writer);
    auto bytes = static_cast<double>(writer.finish(warnings));
    summary = fmt::format("{} actions in {}", writer.actions(), format_bytes(bytes));
  });
  output.commit();
  return summary;
}

void write_packed(Output& output, const TraceInfo& info, const Warnings& warnings,
                  const std::function<void(PackWriter&)>& add_actions) {
  std::string summary = fill_packed(output, info, warnings, add_actions);
  print_warnings(warnings.lines());
  fmt::print(stream_beside(output), "{}\n", summary);
}

std::string pack_into(Output& output, const Trace& trace, Warnings& warnings) {
  return fill_packed(output, trace.info(), warnings, [&](PackWriter& writer) {
    ProgressLine progress("packing");
    std::unique_ptr<Reader> reader = trace.read_all(warnings);
    for (Rank rank = 0; rank < trace.info().ranks; ++rank) {
      writer.copy_rank(trace, *reader, rank);
      progress.update(reader->progress());
    }
  });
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
