// Under `ti record`, carries the shim from each process to those that it starts, down to every rank.
//
// Scripts and launchers set LD_PRELOAD as they please, so it is completed at each exec. Open MPI gives other
// nodes only the variables that begin with OMPI_, and its own ways to add more exclude each other. So ours
// travel as OMPI_TI_..., and its daemons are started with the shim, which then does the same there.
//
// This runs between vfork and exec, so it uses only the stack.

#include <alloca.h>
#include <spawn.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "runtime/notices.h"
#include "runtime/shim/modules.h"

namespace ti::runtime::shim {
namespace {

using std::string_view;
using Words = std::span<char* const>;

constexpr string_view own_prefix = "TI_";
constexpr string_view travelling_prefix = "OMPI_TI_";
constexpr string_view travelling_mark = "OMPI_";
constexpr string_view preload = "LD_PRELOAD";
// ASan insists on being the first library, lest another one replace malloc. The shim does not.
constexpr string_view asan_option = "verify_asan_link_order=0";
constexpr string_view daemon_prefix = "/usr/bin/env LD_PRELOAD=";

Words words_of(char* const* list) {
  size_t count = 0;
  while (list != nullptr && list[count] != nullptr) ++count;
  return {list, count};
}

const char* value_in(Words variables, string_view name, string_view prefix = "") {
  for (string_view variable : variables) {
    if (!variable.starts_with(prefix)) continue;
    variable.remove_prefix(prefix.size());
    if (variable.starts_with(name) && variable.data()[name.size()] == '=')
      return variable.data() + name.size() + 1;
  }
  return nullptr;
}

bool contains(string_view text, string_view part) { return text.find(part) != string_view::npos; }

// A list of words, built twice: first with no room, to learn how much it needs.
class List {
 public:
  void add(char* word) {
    if (words_ != nullptr) words_[count_] = word;
    ++count_;
  }
  void join(std::initializer_list<string_view> parts) {
    add(words_ != nullptr ? text_ + bytes_ : nullptr);
    for (string_view part : parts) append(part);
    append({"\0", 1});
  }

  size_t room_needed() const { return count_ * sizeof(char*) + bytes_; }
  void start_again_in(void* room) {
    words_ = static_cast<char**>(room);
    text_ = reinterpret_cast<char*>(words_ + count_);
    count_ = bytes_ = 0;
  }
  char** words() const { return words_; }

 private:
  void append(string_view part) {
    if (words_ != nullptr) std::copy(part.begin(), part.end(), text_ + bytes_);
    bytes_ += part.size();
  }

  char** words_ = nullptr;
  char* text_ = nullptr;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

// LD_PRELOAD cannot hold a space. `ti record` then puts the folder in LD_LIBRARY_PATH.
string_view shim_path() {
  const char* path = own_module().dli_fname;
  return std::strpbrk(path, " :") != nullptr ? std::strrchr(path, '/') + 1 : path;
}

// Each adds `start` and the user's value, with what recording needs. A preloaded sanitizer must stay first.
void add_preloads(List& list, string_view start, string_view value) {
  if (contains(value, shim_path())) return list.join({start, value});
  list.join({start, value, value.empty() ? "" : ":", shim_path()});
}

void add_asan_options(List& list, string_view start, string_view value) {
  if (contains(value, asan_option)) return list.join({start, value});
  list.join({start, asan_option, value.empty() ? "" : ":", value});
}

void add_daemon_command(List& list, string_view start, string_view value) {
  // The command goes through the other node's shell, unquoted.
  bool is_plain = shim_path().find_first_of("\"'\\$`&|;<>()*?[]{}!#~") == string_view::npos;
  if (value.starts_with(daemon_prefix) || !is_plain || !shim_path().starts_with('/'))
    return list.join({start, value});
  list.join({start, daemon_prefix, shim_path(), " ", value});
}

struct Setting {
  string_view start;
  const char* otherwise;
  void (*add)(List&, string_view start, string_view value);
};
constexpr Setting settings[] = {{"LD_PRELOAD=", "", add_preloads},
                                {"ASAN_OPTIONS=", "", add_asan_options},
                                {"OMPI_MCA_orte_launch_agent=", "orted", add_daemon_command},
                                {"PRTE_MCA_prte_launch_agent=", "prted", add_daemon_command}};

void complete_variables(List& list, Words given) {
  bool has_just_arrived = value_in(given, native::notes_variable) == nullptr;
  for (char* variable : given) {
    string_view text = variable;
    if (text.starts_with(travelling_prefix)) {
      if (!has_just_arrived) continue;
      list.add(variable + travelling_mark.size());
    } else if (text.starts_with(own_prefix) && !has_just_arrived) {
      list.join({travelling_mark, text});
    }
    if (std::ranges::none_of(settings,
                             [&](const Setting& setting) { return text.starts_with(setting.start); }))
      list.add(variable);
  }
  for (const Setting& setting : settings) {
    const char* value = value_in(given, {setting.start.data(), setting.start.size() - 1});
    setting.add(list, setting.start, value != nullptr ? value : setting.otherwise);
  }
  list.add(nullptr);
}

// A launcher's flags override the variables, and reach other nodes by themselves.
void complete_arguments(List& list, Words given) {
  bool is_launcher =
      !given.empty() && (contains(basename(given[0]), "mpirun") || contains(basename(given[0]), "mpiexec"));
  for (size_t i = 0; i < given.size(); ++i) {
    string_view flag = is_launcher && i > 0 ? given[i - 1] : "";
    if (flag.ends_with("rte_launch_agent") || flag.ends_with("-launch-agent"))
      add_daemon_command(list, "", given[i]);
    else if (flag == preload && i > 1 && string_view(given[i - 2]).ends_with("env"))
      add_preloads(list, "", given[i]);
    else if (flag.ends_with("env") && string_view(given[i]).starts_with(settings[0].start))
      add_preloads(list, "", given[i]);
    else
      list.add(given[i]);
  }
  list.add(nullptr);
}

const char* own_notes = nullptr;  // The process may clear its own variables before it starts another.

// Calls `start(arguments, variables)`.
template <typename Start>
int with_shim(const char* program, char* const* arguments, char* const* variables, Start start) {
  Words given = words_of(variables);
  const char* notes = value_in(given, native::notes_variable);
  if (notes == nullptr) notes = value_in(given, native::notes_variable, travelling_mark);
  if (notes == nullptr) {
    leave_note(JobNote::cleared, program, own_notes);
    return start(arguments, variables);
  }
  auto says_first_rank = [&](const char* name) {
    const char* rank = value_in(given, name);
    return rank != nullptr && string_view(rank) == "0";
  };
  if (std::ranges::any_of(rank_variables, says_first_rank)) leave_note(JobNote::launched, program, notes);
  List lists[2];
  auto fill = [&] {
    complete_arguments(lists[0], words_of(arguments));
    complete_variables(lists[1], given);
  };
  fill();
  for (List& list : lists) list.start_again_in(alloca(list.room_needed()));
  fill();
  return start(lists[0].words(), lists[1].words());
}

decltype(&execve) next_execve;
decltype(&execvpe) next_execvpe;
decltype(&posix_spawn) next_spawn;
decltype(&posix_spawnp) next_spawnp;

// Ahead of time, unless another library's constructor starts a program even earlier.
[[gnu::constructor]] void find_next_functions() {
  if (next_spawnp != nullptr) return;
  own_module();
  own_notes = std::getenv(native::notes_variable);
  auto find = [](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(system_dlsym()(RTLD_NEXT, name));
  };
  find(next_execve, "execve");
  find(next_execvpe, "execvpe");
  find(next_spawn, "posix_spawn");
  find(next_spawnp, "posix_spawnp");
}

template <typename Function, typename... Before>
int start_with_shim(const Function& next, const char* program, char* const* arguments, char* const* variables,
                    Before... before) {
  find_next_functions();
  return with_shim(program, arguments, variables, [&](auto... lists) { return next(before..., lists...); });
}

}  // namespace
}  // namespace ti::runtime::shim

using namespace ti::runtime::shim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
#pragma GCC visibility push(default)
extern "C" {

int execve(const char* path, char* const* arguments, char* const* variables) noexcept {
  return start_with_shim(next_execve, path, arguments, variables, path);
}
int execvpe(const char* file, char* const* arguments, char* const* variables) noexcept {
  return start_with_shim(next_execvpe, file, arguments, variables, file);
}
int execv(const char* path, char* const* arguments) noexcept { return execve(path, arguments, environ); }
int execvp(const char* file, char* const* arguments) noexcept { return execvpe(file, arguments, environ); }

int posix_spawn(pid_t* process, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const* arguments, char* const* variables) {
  return start_with_shim(next_spawn, path, arguments, variables, process, path, actions, attributes);
}
int posix_spawnp(pid_t* process, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const* arguments, char* const* variables) {
  return start_with_shim(next_spawnp, file, arguments, variables, process, file, actions, attributes);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
