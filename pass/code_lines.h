// Places in the source, as constants that the runtime can read.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

namespace ti::pass {

// "solver::Grid::exchange", with no parameters.
std::string readable_name(llvm::StringRef symbol);

// The path as the user gave it.
std::string path_of(const llvm::DILocation& location);

class CodeLines {
 public:
  explicit CodeLines(llvm::Module& module) : module_(module) {}

  llvm::Constant* text(llvm::StringRef text);
  // A calls::CodeLine. `function` holds the code now. Without a location, the line is 0.
  llvm::Constant* line(const llvm::DILocation* location, const llvm::Function& function);

 private:
  llvm::Module& module_;
  llvm::StringMap<llvm::Constant*> texts_;
  llvm::DenseMap<const llvm::DISubprogram*, llvm::Constant*> names_;
  llvm::DenseMap<llvm::Constant*, llvm::Constant*> lines_;  // By their fields, of which LLVM keeps one copy.
};

}  // namespace ti::pass
