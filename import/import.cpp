#include "import/import.h"

#include "import/steps.h"
#include "support/error.h"
#include "support/text_file.h"

namespace ti::foreign {

void read_run(const std::string& path, Run& run) {
  struct Format {
    size_t offset;
    std::string_view mark;
    void (*read)(const std::string&, Run&);
  };
  constexpr Format formats[] = {{2, "OTF2", read_otf2}, {0, "#Paraver", read_paraver}};

  std::string head;
  if (file_kind(path) != FileKind::folder && file_kind(path) != FileKind::stream)
    stream_text_file(path, UINT64_MAX, [&](std::string_view piece) { return (head += piece).empty(); });
  for (const Format& format : formats) {
    if (head.find(format.mark) != format.offset) continue;
    format.read(path, run);
    if (run.calls == 0) throw InputError(path, 0, "the trace has no MPI calls");
    pair_messages(run);
    size_collectives(run);
    return;
  }
  throw InputError(
      path, 0,
      "this is neither an OTF2 archive's .otf2 file nor a Paraver .prv file; ti's own traces and "
      "SimGrid's need no import");
}

}  // namespace ti::foreign
