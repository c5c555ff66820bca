// Defines tributary_format. One file of a component includes this, and so does testing.c.

#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../tributary.h"

char *tributary_format(const char *format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
  char *text = malloc(size);
  vsnprintf(text, size, format, again);
  va_end(again);
  va_end(arguments);
  return text;
}
