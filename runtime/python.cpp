// mpi4py gives up the interpreter's lock around a call, and taking it back could block or run the program's
// own code. But a thread's frames change only while that thread runs Python, so they can be read without the
// lock, as `faulthandler` does. No function gives them out, hence the table of layouts.

#include "runtime/python.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

namespace ti::runtime::python {
namespace {

using calls::CodeLine;

constexpr size_t most_frames = 24;
constexpr int absent = -1;

// Offsets, from each version's headers.
struct Layout {
  int minor;
  int thread_frame;  // In PyThreadState,
  int c_frame;       // and in the _PyCFrame that it points to, if there is one.
  int previous;      // These three are in a frame.
  int code;
  int position;
  int bytecode;  // These two are in PyCodeObject. Without the first, the position is an index,
  int first_line;
  int index_bytes = 0;  // in such units.
};
constexpr Layout layouts[] = {{9, 24, absent, 24, 32, 104, absent, 40, 1},
                              {10, 24, absent, 24, 32, 96, absent, 40, 2},
                              {11, 56, 8, 48, 32, 56, 184, 72},
                              {12, 56, 0, 8, 0, 56, 192, 68},
                              {13, 72, absent, 8, 0, 56, 200, 68},
                              {14, 72, absent, 8, 0, 56, 208, 68}};
constexpr int type_offset = 8;

Layout layout;
int file_offset = 0;  // In PyCodeObject. The function's name follows it.
const void* code_type = nullptr;
// None of these needs the lock.
int (*is_initialized)() = nullptr;
const char* (*thread_state)() = nullptr;
int (*line_of)(const void* code, int offset) = nullptr;
ssize_t (*length_of)(const void* text) = nullptr;
uint32_t (*character_of)(const void* text, ssize_t index) = nullptr;

HashMap<const CodeLine*> known_lines;

template <typename Field = const char*>
Field field_at(const char* object, int offset) {
  Field value;
  std::memcpy(&value, object + offset, sizeof value);
  return value;
}

template <typename Pointer>
bool find(Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  return pointer != nullptr;
}

struct Position {
  const char* code;
  int offset;

  // A freed code object's address is used again, but hardly with the same name and first line.
  uint64_t identity() const {
    return bits_of(code) + (static_cast<uint64_t>(offset) << 40) +
           bits_of(field_at(code, file_offset)) * 0x9e3779b97f4a7c15 +
           (uint64_t{field_at<uint32_t>(code, layout.first_line)} << 52);
  }
};

template <typename Visit>
[[gnu::always_inline]] inline void visit_frames(Visit visit) {
  const char* state = is_initialized() != 0 ? thread_state() : nullptr;
  const char* frame = state != nullptr ? field_at(state, layout.thread_frame) : nullptr;
  if (frame != nullptr && layout.c_frame != absent) frame = field_at(frame, layout.c_frame);
  for (size_t left = most_frames; frame != nullptr && left > 0;
       --left, frame = field_at(frame, layout.previous)) {
    // Since 3.14 the pointer has tags, and since 3.13 the frames between C and Python have no code.
    const auto* code = handle_from<const char*>(field_at<uintptr_t>(frame, layout.code) & ~uintptr_t{7});
    if (code == nullptr || field_at(code, type_offset) != code_type) continue;
    visit(Position{code, layout.bytecode == absent
                             ? field_at<int>(frame, layout.position) * layout.index_bytes
                             : static_cast<int>(field_at(frame, layout.position) - code - layout.bytecode)});
  }
}

template <typename Visit>
void visit_without_repeats(Visit visit) {
  uint64_t seen[most_frames];
  size_t count = 0;
  visit_frames([&](Position position) {
    if (std::find(seen, seen + count, position.identity()) != seen + count) return;
    seen[count++] = position.identity();
    visit(position);
  });
}

// Python's own conversion allocates, which needs the lock.
const char* copy_as_utf8(const void* text) {
  Vector<char> bytes;
  for (ssize_t i = 0, length = length_of(text); i < length; ++i) {
    uint32_t character = character_of(text, i);
    // A file name's bytes that are no UTF-8 stand as U+DC80 to U+DCFF.
    int more = character < 0x80 || character >> 7 == 0xdc80 >> 7 ? 0
               : character < 0x800                               ? 1
               : character < 0x10000                             ? 2
                                                                 : 3;
    bytes.push_back(static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | character >> 6 * more));
    while (more-- > 0) bytes.push_back(static_cast<char>(0x80 | (character >> 6 * more & 0x3f)));
  }
  bytes.push_back('\0');
  return bytes.data();
}

const CodeLine* line_at(Position position) {
  if (known_lines.find(position.identity()) == nullptr)
    known_lines.set(
        position.identity(),
        create(CodeLine{copy_as_utf8(field_at(position.code, file_offset)),
                        copy_as_utf8(field_at(position.code, file_offset + sizeof(void*))), nullptr,
                        static_cast<uint64_t>(std::max(0, line_of(position.code, position.offset)))}));
  return known_lines.find(position.identity());
}

bool is_of_script(std::string_view file) {
  return !file.starts_with("<frozen ") && file != "<shim>" && !file.ends_with("/runpy.py") &&
         std::strstr(file.data(), "/mpi4py/") == nullptr;
}

}  // namespace

void find_interpreter() {
  const char* (*version)() = nullptr;
  const char* object_type = nullptr;
  int minor = 0;
  if (!find(version, "Py_GetVersion") || std::sscanf(version(), "3.%d", &minor) != 1) return;
  const Layout* known = std::ranges::find(layouts, minor, &Layout::minor);
  // Builds with no lock, or that trace references, have larger objects and so other layouts.
  constexpr int basic_size_offset = 32;
  if (known == std::end(layouts) || !find(object_type, "PyBaseObject_Type") ||
      field_at<size_t>(object_type, basic_size_offset) != 2 * sizeof(void*))
    return;
  layout = *known;
  file_offset = minor < 11 ? 104 : 112;
  is_present = find(code_type, "PyCode_Type") && find(is_initialized, "Py_IsInitialized") &&
               find(thread_state, "PyGILState_GetThisThreadState") && find(line_of, "PyCode_Addr2Line") &&
               find(length_of, "PyUnicode_GetLength") && find(character_of, "PyUnicode_ReadChar");
}

uintptr_t interpreter_address() { return bits_of(line_of); }

// The weights are others than those of compiled callers.
uint64_t hash_of_callers() {
  uint64_t hash = 0;
  size_t position = calls::CallStack::capacity;
  visit_frames([&](Position frame) { hash += weighted(frame.identity(), position++); });
  return hash;
}

uint64_t hash_of_folded_callers() {
  uint64_t hash = 0;
  size_t position = calls::CallStack::capacity;
  visit_without_repeats([&](Position frame) { hash += weighted(frame.identity(), position++); });
  return hash;
}

std::span<const CodeLine* const> callers() {
  static const CodeLine* lines[most_frames];
  size_t count = 0;
  visit_without_repeats([&](Position position) {
    if (const CodeLine* line = line_at(position); line->line != 0 && is_of_script(line->file))
      lines[count++] = line;
  });
  return {lines, count};
}

}  // namespace ti::runtime::python
