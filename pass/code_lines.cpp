#include "pass/code_lines.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace ti::pass {

std::string readable_name(StringRef symbol) {
  std::string name = symbol.str();
  if (name == "_QQmain") return "main";
  // With debug information, clang puts an OpenMP region's body into a function of its own.
  if (size_t suffix = name.rfind("_debug__"); suffix != std::string::npos)
    name.erase(suffix, strlen("_debug__"));
  if (StringRef(name).starts_with("_Q")) return name.substr(name.rfind('P') + 1);  // flang: _QMgridPexchange
  ItaniumPartialDemangler demangler;
  if (!demangler.partialDemangle(name.c_str())) {
    if (char* text = demangler.getFunctionName(nullptr, nullptr)) {
      name = text;
      std::free(text);
    }
  }
  return name;
}

// Clang moves the part that the path shares with the working folder aside.
std::string path_of(const DILocation& location) {
  const DICompileUnit* unit = location.getScope()->getSubprogram()->getUnit();
  StringRef file = location.getFilename();
  if (sys::path::is_absolute(file) || (unit != nullptr && location.getDirectory() == unit->getDirectory()))
    return file.str();
  SmallString<128> path(location.getDirectory());
  sys::path::append(path, file);
  return path.str().str();
}

Constant* CodeLines::text(StringRef text) {
  Constant*& known = texts_[text];
  if (known == nullptr)
    known = IRBuilder<>(module_.getContext()).CreateGlobalString(text, "ticc.text", 0, &module_);
  return known;
}

Constant* CodeLines::line(const DILocation* location, const Function& function) {
  IRBuilder<> builder(module_.getContext());
  const DISubprogram* source = location != nullptr ? location->getScope()->getSubprogram() : nullptr;
  const DILocation* outer = location != nullptr ? location->getInlinedAt() : nullptr;
  Constant* name = names_.lookup(source);
  if (name == nullptr) {
    // A table of lines alone has no symbols. The optimiser adds suffixes such as ".specialized.1".
    StringRef symbol = source != nullptr ? source->getLinkageName() : "";
    if (symbol.empty()) symbol = outer != nullptr ? source->getName() : function.getName();
    name = text(readable_name(symbol.contains("omp_outlined") ? symbol : symbol.split('.').first));
    if (source != nullptr) names_[source] = name;
  }
  Constant* fields = ConstantStruct::getAnon(
      {text(location != nullptr ? path_of(*location) : module_.getSourceFileName()), name,
       outer != nullptr ? line(outer, function) : ConstantPointerNull::get(builder.getPtrTy()),
       builder.getInt64(location != nullptr ? location->getLine() : 0)});
  Constant*& known = lines_[fields];
  if (known == nullptr)
    known = new GlobalVariable(module_, fields->getType(), true, GlobalValue::PrivateLinkage, fields,
                               "ticc.line");
  return known;
}

}  // namespace ti::pass
