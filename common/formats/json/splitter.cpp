#include "common/formats/json/splitter.h"

// Its checks of how it is called would abort on some malformed input.
#define SIMDJSON_DEVELOPMENT_CHECKS 0
#ifndef NDEBUG
#define NDEBUG
#endif
#include <simdjson.h>

namespace json = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= 64);

struct FlowJsonSplitter {
  json::parser parser;
  json::document document;
  std::vector<FlowJsonMember> members;
  const char *end = nullptr, *place = nullptr, *fault = nullptr;
  bool has_escapes = false;
};

namespace {

// Where a value is.
struct Setting {
  guint32 depth;
  gsize name_length;
  bool is_in_array;
};

bool refuse(FlowJsonSplitter &self, const char *fault) {
  self.fault = fault;
  return false;
}

bool check(FlowJsonSplitter &self, simdjson::error_code error) {
  switch (error) {
  case simdjson::SUCCESS: return true;
  case simdjson::UTF8_ERROR: return refuse(self, "is not UTF-8. If none of the input is, set encoding");
  case simdjson::UNESCAPED_CHARS: return refuse(self, "is not valid JSON: a string holds a bare control character");
  case simdjson::STRING_ERROR: return refuse(self, "is not valid JSON: a string holds a bad escape");
  case simdjson::UNCLOSED_STRING: return refuse(self, "is not valid JSON: a string is not closed");
  case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
    return refuse(self,
                  "is not valid JSON: the line does not end in }. If objects span lines, pass them through `jq -c`");
  case simdjson::MEMALLOC: return refuse(self, "does not fit in memory");
  default: return refuse(self, "is not valid JSON: a comma, colon, quote or bracket is missing or out of place");
  }
}

bool pass_digits(const char *&at) {
  const char *begin = at;
  while (*at >= '0' && *at <= '9')
    at++;
  return at > begin;
}

// simdjson's own reading of numbers refuses those beyond 64 bits, and the words that Python writes.
bool classify(std::string_view token, FlowJsonKind &kind) {
  const char *at = token.data() + (token[0] == '-');
  if (*at == '0') {
    at++;
  } else if (!pass_digits(at)) {
    kind = token == "null" ? FLOW_JSON_NULL : token == "true" || token == "false" ? FLOW_JSON_BOOL : FLOW_JSON_FLOAT;
    return kind != FLOW_JSON_FLOAT || token == "NaN" || token == "Infinity" || token == "-Infinity";
  }
  const char *end = token.data() + token.size();
  kind = at == end ? FLOW_JSON_INTEGER : FLOW_JSON_FLOAT;
  if (*at == '.' && !pass_digits(++at))
    return false;
  if (*at != 'e' && *at != 'E')
    return at == end;
  at += at[1] == '+' || at[1] == '-' ? 2 : 1;
  return pass_digits(at) && at == end;
}

std::string_view trim(const char *begin, const char *end) {
  while (end > begin && flow_json_is_space(end[-1]))
    end--;
  return {begin, gsize(end - begin)};
}

bool read_object(FlowJsonSplitter &self, json::object &object, Setting setting);
bool read_array(FlowJsonSplitter &self, json::value &value, Setting setting);

bool read_nested(FlowJsonSplitter &self, json::value &value, Setting setting, FlowJsonKind kind) {
  if (++setting.depth >= FLOW_JSON_MOST_DEPTH)
    return refuse(self, "is nested more than " G_STRINGIFY(FLOW_JSON_MOST_DEPTH) " deep");
  if (kind == FLOW_JSON_ARRAY)
    return read_array(self, value, setting);
  json::object object;
  setting.name_length++;
  return check(self, value.get_object().get(object)) && read_object(self, object, setting);
}

[[gnu::always_inline]] inline bool read_value(FlowJsonSplitter &self, json::value &value, Setting setting,
                                              FlowJsonKind &kind, std::string_view &text) {
  text = value.raw_json_token();
  const char *begin = self.place = text.data();
  if (*begin == '{' || *begin == '[') {
    const char *next = nullptr;
    kind = *begin == '{' ? FLOW_JSON_OBJECT : FLOW_JSON_ARRAY;
    if (!read_nested(self, value, setting, kind) || !check(self, self.document.current_location().get(next)))
      return false;
    text = trim(begin, next);
    return true;
  }
  text = trim(begin, begin + text.size());
  if (*begin != '"')
    return (!text.empty() && classify(text, kind)) || refuse(self, "is not valid JSON: a value is malformed");
  kind = FLOW_JSON_STRING;
  if (self.has_escapes)
    return check(self, value.get_string().get(text));
  text = {begin + 1, text.size() - 2};
  return check(self, value.get_raw_json_string().error());
}

bool read_array(FlowJsonSplitter &self, json::value &value, Setting setting) {
  json::array array;
  if (!check(self, value.get_array().get(array)))
    return false;
  for (auto result : array) {
    FlowJsonKind kind = FLOW_JSON_NULL;
    std::string_view text;
    if (!check(self, result.error()) || !read_value(self, result.value_unsafe(), {setting.depth, 0, true}, kind, text))
      return false;
  }
  return true;
}

bool read_key(FlowJsonSplitter &self, json::field &field, std::string_view &key) {
  const char *begin = field.key().raw();
  if (self.has_escapes)
    return check(self, field.unescaped_key().get(key));
  key = {begin, gsize(static_cast<const char *>(memchr(begin, '"', self.end - begin)) - begin)};
  return true;
}

bool read_object(FlowJsonSplitter &self, json::object &object, Setting setting) {
  for (auto result : object) {
    std::string_view key;
    if (!check(self, result.error()) || !read_key(self, result.value_unsafe(), key))
      return false;
    Setting own = {setting.depth, setting.name_length + key.size(), setting.is_in_array};
    gsize index = self.members.size();
    if (!own.is_in_array) {
      if (own.name_length > FLOW_JSON_MOST_NAME_BYTES)
        return refuse(self, "has a key of more than " G_STRINGIFY(FLOW_JSON_MOST_NAME_BYTES) " bytes");
      if (self.has_escapes && key.find('\0') != std::string_view::npos)
        return refuse(self, "has a key with a NUL in it");
      self.members.emplace_back();
    }
    json::value &value = result.value_unsafe().value();
    const char *place = value.raw_json_token().data();
    FlowJsonKind kind = FLOW_JSON_NULL;
    std::string_view text;
    if (!read_value(self, value, own, kind, text))
      return false;
    if (!own.is_in_array)
      self.members[index] = {key.data(),
                             place,
                             text.data(),
                             guint32(key.size()),
                             guint32(text.size()),
                             own.depth,
                             guint32(self.members.size() - index - 1),
                             kind};
  }
  return true;
}

} // namespace

FlowJsonSplitter *flow_json_splitter_new(void) {
  return new FlowJsonSplitter;
}

void flow_json_splitter_free(FlowJsonSplitter *splitter) {
  delete splitter;
}

FlowJsonObject flow_json_split(FlowJsonSplitter *splitter, const char *text, gsize length) {
  FlowJsonSplitter &self = *splitter;
  self.members.clear();
  self.place = text;
  self.end = text + length;
  self.fault = *text == '{' ? nullptr : "is not a JSON object";
  self.has_escapes = memchr(text, '\\', length) != nullptr;
  json::object object;
  if (!self.fault &&
      check(self, self.parser.iterate(text, length, length + simdjson::SIMDJSON_PADDING).get(self.document)) &&
      check(self, self.document.get_object().get(object)) && read_object(self, object, {0, 0, false}) &&
      self.document.current_location().get(self.place) == simdjson::SUCCESS)
    self.fault = "follows an object on its line. Put each object on a line of its own, as `jq -c` does";
  return {self.members.data(), self.members.size(), self.fault, self.place};
}

gsize flow_json_minify(const char *text, gsize length, char *target) {
  gsize size = 0;
  return simdjson::minify(text, length, target, size) == simdjson::SUCCESS ? size : 0;
}
