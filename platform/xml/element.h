// One element of a platform file. Every error names the file and the line.
#pragma once

#include <initializer_list>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "platform/platform.h"
#include "support/error.h"

namespace ti::xml {

// An error that has its place already.
class PlacedError : public InputError {
  using InputError::InputError;
};

class Element;

// Reads nothing but the text that it is given: no DTD, no entity.
class Document {
 public:
  Document(std::string_view text, std::string file);

  Element root() const;
  const std::string& file() const { return file_; }
  uint64_t line_at(ptrdiff_t offset) const;

 private:
  std::string file_;
  std::vector<uint32_t> line_ends_;
  pugi::xml_document tree_;
};

class Element {
 public:
  Element(const Document& document, pugi::xml_node node) : document_(&document), node_(node) {}

  // Both under today's names: "zone" for <AS>, and `speed` also finds `power`.
  std::string_view name() const;
  bool has(const char* attribute) const { return !find(attribute).empty(); }

  std::string text(const char* attribute) const;
  std::string text(const char* attribute, const char* fallback) const;
  // One of `choices`, in any letter case. The first is the default.
  std::string_view choice(const char* attribute, std::initializer_list<std::string_view> choices) const;
  template <typename Parse>
  auto parsed(const char* attribute, Parse parse) const {
    std::string value = text(attribute);
    return explained(std::string(attribute) + ": ", [&] { return parse(value); });
  }
  // Zero if it is absent.
  double amount(const char* attribute, double (*parse)(std::string_view)) const;
  double positive(const char* attribute, double (*parse)(std::string_view)) const;
  int32_t integer(const char* attribute, int32_t least, int32_t fallback) const;

  // Refuses any other attribute.
  void allow(std::initializer_list<std::string_view> attributes) const;
  // Without those that cannot change a result. Refuses any that is not among `names`.
  std::vector<Element> children(std::initializer_list<std::string_view> names) const;
  // Its children, which are all <prop>.
  std::vector<Property> properties() const;
  Property as_property() const;

  [[noreturn]] void fail(const std::string& cause) const;
  // Runs `work`, and gives its errors this element's place.
  template <typename Work>
  auto explained(const std::string& lead, Work work) const {
    try {
      return work();
    } catch (const PlacedError&) {
      throw;
    } catch (const InputError& error) {
      fail(lead + error.what());
    }
  }

 private:
  pugi::xml_attribute find(const char* attribute) const;
  uint64_t line() const { return document_->line_at(node_.offset_debug()); }

  const Document* document_;
  pugi::xml_node node_;
};

}  // namespace ti::xml
