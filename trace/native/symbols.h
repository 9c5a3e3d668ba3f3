// Turns return addresses into source lines.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "trace/definitions.h"

namespace ti::native {

struct CodeAddress {
  std::string module;  // The path of a program or library.
  uint64_t stamp = 0;
  uint64_t address = 0;

  auto operator<=>(const CodeAddress&) const = default;
};

// Safe to share between threads.
class Symbols {
 public:
  // `path` is the trace's file of saved lines, which need not exist.
  explicit Symbols(std::string path);
  ~Symbols();

  // Fills in the site's file and line, its function if there is a better name, and the callers that it is
  // inlined into. The saved lines come first, then the module's own debug information, if it has not changed
  // since the run.
  void locate(const CodeAddress& code, Site& site);

  // Writes all that `locate` has found.
  void save() const;

 private:
  class Module;

  void load();
  std::vector<Frame> look_up(const CodeAddress& code);

  std::string path_;
  mutable std::mutex mutex_;
  std::map<CodeAddress, std::vector<Frame>> found_;  // From the innermost out.
  std::map<std::string, std::unique_ptr<Module>> modules_;
};

}  // namespace ti::native
