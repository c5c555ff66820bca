// What the aggregator and its pieces share.

#pragma once

#include "tributary.h"

json *describe_group(const tributary_group *group);
json *list_children(const json *config, const tributary_input *input);
tributary_error report(const json *config, const tributary_input *input, json *children,
                       tributary_output *output);
