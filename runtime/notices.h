// What the user sets, and what the user hears. The shim and the runtime both use this.
#pragma once

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "toolchain/launcher_variables.h"
#include "trace/native/notes.h"

namespace ti::runtime {

using native::JobNote;
using toolchain::rank_variables;

// True if an environment variable has exactly this value.
inline bool variable_is(const char* name, const char* value) {
  const char* actual = std::getenv(name);
  return actual != nullptr && std::strcmp(actual, value) == 0;
}

// By what the launcher says, so it needs no MPI. True with no launcher.
inline bool is_first_process() {
  for (const char* name : rank_variables)
    if (std::getenv(name) != nullptr && !variable_is(name, "0")) return false;
  return true;
}

// Prints "ticc: ..." to standard error, in one write.
[[gnu::format(printf, 1, 2)]] inline void say(const char* format, ...) {
  char message[2 * PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "ticc: %s\n", message);
}

// Tells `ti record`, if it started the job. Safe between vfork and exec.
inline void leave_note(JobNote kind, const char* text,
                       const char* notes = std::getenv(native::notes_variable)) {
  int file = notes != nullptr ? open(notes, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  char end = '\n';
  iovec line[] = {{&kind, 1}, {const_cast<char*>(text), std::strlen(text)}, {&end, 1}};
  [[maybe_unused]] ssize_t written = writev(file, line, 3);
  close(file);
}

}  // namespace ti::runtime
