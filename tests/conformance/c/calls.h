// Runs the rows of tests/values.yaml: an operation, its arguments, and a place for the result.

#pragma once

#include "tributary.h"

json *run_calls(const tributary_input *input);
