// What the aggregator shares with its pieces and with the reconciler.

#pragma once

#include "tributary.h"

json *describe_group(const tributary_group *group);
json *describe(tributary_groups groups);
tributary_error describe_read(const json *config, json **result);
json *list_children(const json *config, const tributary_input *input);
tributary_error report(const json *config, const tributary_input *input, json *children,
                       tributary_output *output);
