// Durations, as Go and Kubernetes write them.

#pragma once

#include "../tributary.h"

// Parses a duration such as 90s, 1.5h or 1h30m. The units are ns, us or µs, ms, s, m and h. Fails
// if the text is not a duration, or if the duration is negative or longer than about 292 years.
static inline tributary_error tributary_duration_parse(const char *text, int64_t *nanoseconds);

#include "internal/duration.h"
