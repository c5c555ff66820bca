// Computes an aggregator in several calls, so that a change to one of many children is cheap.
//
// The host cuts a large parent's children into consecutive pieces and keeps their partial results.
// Wherever the cuts fall, the output must be that of aggregate_apply. The host calls that instead
// when there are few children, and when one of these functions fails.
//
// A project exports the interface if a source file at its top level includes this header. It must
// then define pieces_summarize, pieces_merge and pieces_finish.

#pragma once

#include "../tributary.h"

// Says which of the parent's fields pieces_summarize reads, out of those that aggregate_check asked
// for. An error is no fault: it says why this config must be computed whole. If the project does
// not define this, only the parent's apiVersion, kind, name and namespace are shown.
tributary_error pieces_check(json *config, tributary_needs *needs);

// Reduces one piece to a partial result, which can be any value and should stay small. The piece
// has only the groups that it has objects of, and their `missing` is empty. Its time is the Unix
// epoch, and no import but the log works.
tributary_error pieces_summarize(json *config, const tributary_input *piece, json **partial);

// Combines an array of the partial results of two or more consecutive pieces, which come in order.
tributary_error pieces_merge(json *config, json *partials, json **partial);

// Computes the output from the partial result of all the children. The input is that of
// aggregate_apply, except that its groups have no objects.
tributary_error pieces_finish(json *config, const tributary_input *input, json *partial,
                              tributary_output *output);
