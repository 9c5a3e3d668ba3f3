#include "platform/xml/element.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "platform/limits.h"
#include "support/nearest.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::xml {
namespace {

using Names = std::map<std::string_view, std::string_view>;

const Names renamed = {{"AS", "zone"},
                       {"ASroute", "zoneRoute"},
                       {"bypassASroute", "bypassZoneRoute"},
                       {"link:ctn", "link_ctn"},
                       {"power", "speed"}};

// Storage, and the deployment of programs other than the replayed one.
const std::set<std::string_view> harmless_elements = {"disk",     "storage", "storage_type", "mount",
                                                      "mstorage", "actor",   "process",      "random"};

const Names unmodelled = {{"peer", "Vivaldi coordinates"},
                          {"trace", "resources that change over time"},
                          {"trace_connect", "resources that change over time"},
                          {"speed_file", "speeds that change over time"},
                          {"availability_file", "speeds that change over time"},
                          {"bandwidth_file", "bandwidths that change over time"},
                          {"latency_file", "latencies that change over time"},
                          {"state_file", "failures"},
                          {"include", "files made of several parts"}};

std::string_view current_name(std::string_view name) {
  auto found = renamed.find(name);
  return found == renamed.end() ? name : found->second;
}

bool contains(std::initializer_list<std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string suggestion(std::string_view word, std::initializer_list<std::string_view> names) {
  return names.size() == 0 ? "" : did_you_mean(word, {names.begin(), names.end()});
}

}  // namespace

Document::Document(std::string_view text, std::string file) : file_(std::move(file)) {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1))
    line_ends_.push_back(end);
  pugi::xml_parse_result result =
      tree_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (result.status == pugi::status_no_document_element)
    throw InputError(file_, 0, "not a platform: it has no <platform> element");
  if (!result)
    throw InputError(file_, line_at(result.offset), "malformed XML: " + lower_case(result.description()));
}

Element Document::root() const {
  pugi::xml_node root = tree_.document_element();
  for (pugi::xml_node next = root.next_sibling(); !next.empty(); next = next.next_sibling())
    if (next.type() == pugi::node_element)
      Element(*this, next).fail("it comes after the end of the platform");
  return {*this, root};
}

uint64_t Document::line_at(ptrdiff_t offset) const {
  return std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin() + 1;
}

std::string_view Element::name() const { return current_name(node_.name()); }

pugi::xml_attribute Element::find(const char* attribute) const {
  for (pugi::xml_attribute candidate : node_.attributes())
    if (current_name(candidate.name()) == attribute) return candidate;
  return {};
}

std::string Element::text(const char* attribute) const {
  if (!has(attribute)) fail(fmt::format("the attribute '{}' is missing", attribute));
  return text(attribute, "");
}

std::string Element::text(const char* attribute, const char* fallback) const {
  return find(attribute).as_string(fallback);
}

std::string_view Element::choice(const char* attribute,
                                 std::initializer_list<std::string_view> choices) const {
  if (!has(attribute)) return *choices.begin();
  std::string value = text(attribute);
  for (std::string_view choice : choices)
    if (lower_case(choice) == lower_case(trimmed(value))) return choice;
  fail(fmt::format("unknown {} '{}'{}", attribute, value, suggestion(value, choices)));
}

double Element::amount(const char* attribute, double (*parse)(std::string_view)) const {
  return text(attribute, "").empty() ? 0 : parsed(attribute, parse);
}

double Element::positive(const char* attribute, double (*parse)(std::string_view)) const {
  double value = parsed(attribute, parse);
  if (value <= 0) fail(fmt::format("{} must be above zero", attribute));
  return value;
}

int32_t Element::integer(const char* attribute, int32_t least, int32_t fallback) const {
  if (!has(attribute)) return fallback;
  double value = parsed(attribute, parse_number);
  if (value != std::floor(value) || value < least || value > INT32_MAX)
    fail(fmt::format("{} must be a whole number of at least {}", attribute, least));
  return static_cast<int32_t>(value);
}

void Element::allow(std::initializer_list<std::string_view> attributes) const {
  for (pugi::xml_attribute attribute : node_.attributes()) {
    std::string_view name = current_name(attribute.name());
    std::string_view value = attribute.value();
    if (find(std::string(name).c_str()) != attribute) fail(fmt::format("'{}' is given twice", name));
    if (value.size() > max_name_length && name != "value" && name != "radical")
      fail(fmt::format("'{}' is longer than {} characters, which is the limit", name, max_name_length));
    if (contains(attributes, name)) continue;
    if (auto feature = unmodelled.find(name); feature != unmodelled.end()) {
      if (!value.empty())
        fail(fmt::format("'{}' is not supported: {} are not modelled", name, feature->second));
    } else if (name == "state") {
      if (lower_case(value) != "on") fail("'state' is not supported: failures are not modelled");
    } else {
      fail(fmt::format("unknown attribute '{}'{}", name, suggestion(name, attributes)));
    }
  }
}

std::vector<Element> Element::children(std::initializer_list<std::string_view> names) const {
  std::vector<Element> found;
  for (pugi::xml_node node : node_.children()) {
    Element child(*document_, node);
    if (node.type() != pugi::node_element) {
      if (size_t entity = std::string_view(node.value()).find('&'); entity != std::string_view::npos)
        throw PlacedError(document_->file(),
                          child.line() + std::count(node.value(), node.value() + entity, '\n'),
                          "entities are not expanded; write out their text");
    } else if (contains(names, child.name())) {
      found.push_back(child);
    } else if (auto feature = unmodelled.find(child.name()); feature != unmodelled.end()) {
      child.fail(fmt::format("not supported: {} are not modelled", feature->second));
    } else if (!harmless_elements.contains(child.name())) {
      child.fail(fmt::format("unexpected inside <{}>{}", node_.name(), suggestion(child.name(), names)));
    }
  }
  return found;
}

Property Element::as_property() const {
  allow({"id", "value"});
  return {text("id"), text("value"), document_->file(), line()};
}

std::vector<Property> Element::properties() const {
  std::vector<Property> properties;
  for (const Element& child : children({"prop"})) properties.push_back(child.as_property());
  return properties;
}

void Element::fail(const std::string& cause) const {
  throw PlacedError(document_->file(), line(), fmt::format("<{}>: {}", node_.name(), cause));
}

}  // namespace ti::xml
