// JSON from text and back.

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json_internal.h"

enum { MAX_DEPTH = 256 };

static const char ESCAPES[] = "\"\\/bfnrt", ESCAPED[] = "\"\\/\b\f\n\r\t";

typedef struct {
  const char *at, *end;
} reader;

// Takes the next character if it is one of these.
static bool take(reader *in, const char *any) {
  bool found = in->at < in->end && *in->at && strchr(any, *in->at);
  in->at += found;
  return found;
}

static bool take_all(reader *in, const char *any) {
  const char *start = in->at;
  while (take(in, any)) continue;
  return in->at > start;
}

static void skip_space(reader *in) { take_all(in, " \t\r\n"); }

static bool take_token(reader *in, const char *token) {
  skip_space(in);
  size_t length = strlen(token);
  bool found = (size_t)(in->end - in->at) >= length && !memcmp(in->at, token, length);
  in->at += found ? length : 0;
  return found;
}

static json *read_number(reader *in) {
  const char *start = in->at, *digits = "0123456789";
  take(in, "-");
  if (!take(in, "0") && !take_all(in, digits)) return NULL;
  if (take(in, ".") && !take_all(in, digits)) return NULL;
  if (take(in, "eE")) {
    take(in, "+-");
    if (!take_all(in, digits)) return NULL;
  }
  return json_scalar(JSON_NUMBER, start, in->at - start);
}

// The code unit of a \uXXXX, or -1.
static long read_unit(reader *in) {
  char hex[5] = {0};
  if (!take(in, "\\") || !take(in, "u")) return -1;
  for (int at = 0; at < 4; at++) {
    if (in->at == in->end || !isxdigit((unsigned char)*in->at)) return -1;
    hex[at] = *in->at++;
  }
  return strtol(hex, NULL, 16);
}

// Half of a surrogate pair gives the replacement character.
static long read_code_point(reader *in) {
  long high = read_unit(in);
  if (high < 0xD800 || high > 0xDFFF) return high;
  reader ahead = *in;
  long low = read_unit(&ahead);
  if (high > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return 0xFFFD;
  *in = ahead;
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

static char *put_utf8(char *out, long code) {
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)("\x00\xC0\xE0\xF0"[more] | code >> 6 * more);
  while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
  return out;
}

// Starts after the opening quote. The text is unescaped in place, since it can only shrink.
static json *read_string(reader *in) {
  const char *start = in->at;
  for (; in->at < in->end && *in->at != '"'; in->at++) {
    if ((unsigned char)*in->at < ' ') return NULL;
    if (*in->at == '\\' && ++in->at == in->end) return NULL;
  }
  json *value = json_scalar(JSON_STRING, start, in->at - start);
  if (!take(in, "\"")) return NULL;

  char *out = value->text;
  for (reader text = {out, out + value->length}; text.at < text.end;) {
    const char *escape;
    long code;
    if (*text.at != '\\') {
      *out++ = *text.at++;
    } else if (text.at[1] && (escape = strchr(ESCAPES, text.at[1]))) {
      *out++ = ESCAPED[escape - ESCAPES];
      text.at += 2;
    } else if ((code = read_code_point(&text)) >= 0) {
      out = put_utf8(out, code);
    } else {
      return NULL;
    }
  }
  *out = 0;
  value->length = out - value->text;
  return value;
}

static json *read_value(reader *in, int depth);

static json *read_items(reader *in, int depth, json *container, const char *close) {
  if (take_token(in, close)) return container;
  do {
    if (container->type == JSON_OBJECT) {
      json *key = take_token(in, "\"") ? read_string(in) : NULL;
      if (!key || !take_token(in, ":")) return NULL;
      json_push(container, key);
    }
    json *item = read_value(in, depth + 1);
    if (!item) return NULL;
    json_push(container, item);
  } while (take_token(in, ","));
  return take_token(in, close) ? container : NULL;
}

static json *read_value(reader *in, int depth) {
  if (depth > MAX_DEPTH) return NULL;
  if (take_token(in, "\"")) return read_string(in);
  if (take_token(in, "{")) return read_items(in, depth, json_object(), "}");
  if (take_token(in, "[")) return read_items(in, depth, json_array(), "]");
  if (take_token(in, "null")) return json_null();
  if (take_token(in, "true")) return json_bool(true);
  if (take_token(in, "false")) return json_bool(false);
  return read_number(in);
}

json *json_parse(const char *text, size_t length) {
  reader in = {text, text + length};
  json *value = read_value(&in, 0);
  skip_space(&in);
  return in.at == in.end ? value : NULL;
}

typedef struct {
  char *text;
  size_t length, capacity;
} writer;

static void put(writer *out, const char *text, size_t length) {
  if (out->length + length > out->capacity) {
    out->capacity = (out->length + length) * 2;
    out->text = realloc(out->text, out->capacity);
  }
  memcpy(out->text + out->length, text, length);
  out->length += length;
}

static void write_string(writer *out, const json *value) {
  const char *written = value->text, *end = written + value->length;
  put(out, "\"", 1);
  for (const char *at = written; at < end; at++) {
    if (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ') continue;
    char escape[8];
    put(out, written, at - written);
    put(out, escape, snprintf(escape, sizeof escape, *at < ' ' ? "\\u%04x" : "\\%c", *at));
    written = at + 1;
  }
  put(out, written, end - written);
  put(out, "\"", 1);
}

static void write_value(writer *out, const json *value) {
  if (!value) {
    put(out, "null", 4);
  } else if (value->type == JSON_STRING) {
    write_string(out, value);
  } else if (value->type == JSON_ARRAY || value->type == JSON_OBJECT) {
    bool is_object = value->type == JSON_OBJECT;
    put(out, is_object ? "{" : "[", 1);
    for (size_t at = 0; at < value->length; at++) {
      if (at > 0) put(out, is_object && at % 2 ? ":" : ",", 1);
      write_value(out, value->items[at]);
    }
    put(out, is_object ? "}" : "]", 1);
  } else {
    put(out, value->text, value->length);
  }
}

char *json_print(const json *value) {
  writer out = {0};
  write_value(&out, value);
  put(&out, "", 1);
  return out.text;
}
