#include "runtime/processes.h"

#include <algorithm>
#include <string_view>

#include "runtime/containers.h"
#include "runtime/notices.h"

namespace ti::runtime {

ssize_t read_about(pid_t process, const char* name, std::span<char> text) {
  char path[64];
  std::snprintf(path, sizeof path, "/proc/%d/%s", process, name);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  ssize_t size = read(file, text.data(), text.size() - 1);
  close(file);
  text[size > 0 ? size : 0] = '\0';
  return size;
}

pid_t parent_of(pid_t process) {
  char text[512];
  const char* name_end = read_about(process, "stat", text) > 0 ? std::strrchr(text, ')') : nullptr;
  return name_end != nullptr ? std::atoi(name_end + std::strlen(") S ")) : 0;
}

pid_t find_launcher() {
  constexpr size_t most_bytes = 256 << 10;
  Scratch<char> variables(most_bytes);
  for (pid_t process = getppid();; process = parent_of(process)) {
    ssize_t size = read_about(process, "environ", {variables.data(), most_bytes});
    std::string_view text(variables.data(), std::max<ssize_t>(size, 0));
    if (std::ranges::none_of(rank_variables, [&](const char* name) { return text.find(name) != text.npos; }))
      return process;
  }
}

}  // namespace ti::runtime
