#include "trace/text/text_trace.h"

#include "trace/text/layout.h"
#include "trace/text/reader.h"
#include "trace/text/survey.h"

namespace ti {
namespace {

class TextTrace : public Trace {
 public:
  TextTrace(const std::string& path, const OpenOptions& options)
      : layout_(text::find_layout(path, definitions_)),
        info_(layout_->header().info.value_or(
            TraceInfo{.ranks = layout_->ranks(), .lost_communicators = true})),
        world_(info_.ranks),
        survey_(*layout_, world_, definitions_, options.dialect) {}

  const TraceInfo& info() const override { return info_; }
  std::string file_of(Rank rank) const override { return layout_->file_of(rank); }

  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override {
    return text::make_reader(survey_, first, end, warnings);
  }

 private:
  Definitions definitions_;
  std::unique_ptr<text::Layout> layout_;
  TraceInfo info_;
  Communicator world_;
  mutable text::Survey survey_;
};

}  // namespace

std::unique_ptr<Trace> open_text_trace(const std::string& path, const OpenOptions& options) {
  return std::make_unique<TextTrace>(path, options);
}

}  // namespace ti
